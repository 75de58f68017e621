package workcopy

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestContentIsStoredOnceAndFreed(t *testing.T) {
	t.Parallel()
	w, _ := opened(t, "head -c 500000 /dev/urandom > kept; "+commitAll)
	first := storeSize(w)
	grownBy := func(kilobytes int64) {
		t.Helper()
		equal(t, "kilobytes, to the hundred", (storeSize(w)-first+50_000)/100_000*100, kilobytes)
		equal(t, "the spare", sh(t, w.Dir(), "ls "+sparePath), sh(t, w.Dir(), "ls "+storePath))
	}
	sh(t, w.Dir(), "head -c 3000000 /dev/urandom | tee large > again; head -c 500000 /dev/urandom | tee small > twice; mv kept moved")
	must(w.CreateCheckpoint("one"))
	sh(t, w.Dir(), "rm large again; touch small")
	must(w.CreateCheckpoint("two"))
	must(w.CreateBranch("two", "plan"))
	grownBy(3500)
	check(t, w.DeleteCheckpoints("one", "two"))
	grownBy(500)
	check(t, w.DeleteCheckpoints(must(w.DeleteBranch("plan"))))
	must(w.Diff(Comparison{}))
	grownBy(0)

	must(w.CreateCheckpoint("three")) // with content that the index knows, and the store has lost
	sh(t, w.Dir(), "rm small")
	must(w.RestoreCheckpoint("three"))
	sh(t, w.Dir(), "cmp small twice")
}

func TestManyCheckpointsMakeFewFiles(t *testing.T) {
	t.Parallel()
	w, _ := opened(t, "")
	for i := range 2 * maxPacks {
		check(t, os.WriteFile(w.Dir()+"/a", fmt.Append(nil, i), 0o644))
		must(w.CreateCheckpoint(fmt.Sprint(i)))
	}
	equal(t, "few", len(must(os.ReadDir(filepath.Join(w.root, storePath)))) <= maxPacks+1, true)
	for i := range 2 * maxPacks {
		must(w.RestoreCheckpoint(fmt.Sprint(i)))
		equal(t, "a", string(must(os.ReadFile(w.Dir()+"/a"))), fmt.Sprint(i))
	}
}

func TestHolesStayHoles(t *testing.T) {
	t.Parallel()
	w, source := opened(t, "dd if=/dev/urandom of=sparse bs=1 count=1 seek=50000000")
	sh(t, w.Dir(), "cmp sparse "+source+"/sparse; test $(du -sk . | cut -f1) -lt 5000")
}

func TestDamageIsFoundBeforeItOverwritesAnything(t *testing.T) {
	t.Parallel()
	w, _ := opened(t, "echo first > a; head -c 2000000 /dev/urandom > large")
	sh(t, w.Dir(), "echo second | tee a large; echo rubbish > "+w.indexPath())
	equal(t, "status with a bad index", status(t, w, Comparison{}), "modified a, modified large")
	sh(t, filepath.Join(w.root, storePath), "for f in $(ls | grep -v json); do chmod u+w $f; printf damage | dd of=$f conv=notrunc; done")
	_, err := w.Discard()
	refused(t, err, "damaged")
	equal(t, "the files", sh(t, w.Dir(), "cat a large"), "second\nsecond")
}

func TestANewerFormatIsLeftAlone(t *testing.T) {
	t.Parallel()
	w, _ := opened(t, "")
	sh(t, filepath.Join(w.root, storePath), `rm -f record.json; echo '{"format": 2, "origin": []}' > record.json`)
	before := read(t, w.Dir()+"/"+StateName)
	_, err := w.Discard()
	refused(t, err, "use a newer boxgate")
	holds(t, w.Dir()+"/"+StateName, before)
}

func TestStateThatLeadsOutOfTheWorkspaceIsRefused(t *testing.T) {
	t.Parallel()
	for script, reason := range map[string]string{
		`rm -f store/record.json; echo '{"format": 1, "stray": "../../../../source"}' > store/record.json`: "damaged",
		"rmdir branches; ln -s ../../../source branches":                                                   "not a directory of your own",
	} {
		w, source := opened(t, "touch a")
		sh(t, filepath.Join(w.root, statePath), script)
		_, err := w.Status(Comparison{})
		refused(t, err, reason)
		equal(t, "the source", sh(t, source, "ls"), "a")
	}
}

func TestADirectoryPutAmongTheBranchesStays(t *testing.T) {
	t.Parallel()
	w, _ := opened(t, "touch a")
	must(w.CreateCheckpoint("base"))
	sh(t, must(w.CreateBranch("base", "plan")).Path, "mv ../plan ../moved")
	_, err := w.CreateBranch("base", "moved")
	refused(t, err, "in the way")
	equal(t, "both", sh(t, must(w.Branch("plan")).Dir(), "ls ../*/a"), "../moved/a\n../plan/a")
}
