package workcopy

import (
	"os"
	"path/filepath"
	"testing"
)

func TestEachSourceHasItsOwnWorkspaceInHome(t *testing.T) {
	top := tempDir(t)
	t.Setenv("HOME", top)
	sh(t, top, "mkdir -p {one,two}/app; echo one > one/app/a; echo two > two/app/a; ln -s one/app alias")
	one, two := must(Open(top+"/one/app", "", t.Logf)), must(Open(top+"/two/app", "", t.Logf))
	equal(t, "the first", one.Dir(), top+"/.boxgate/workspace/app-cow")
	equal(t, "the second's file", sh(t, two.Dir(), "cat a"), "two")
	sh(t, one.Dir(), "echo edited > a")
	equal(t, "the first again", sh(t, must(Open(top+"/alias", "", t.Logf)).Dir(), "cat a"), "edited")
	check(t, os.RemoveAll(one.Dir()))
	equal(t, "the second again", must(Open(top+"/two/app", "", t.Logf)).Dir(), two.Dir())
	equal(t, "with no source", must(Open("", "", t.Logf)).Dir(), top+"/.boxgate/workspace/default")
}

func TestFindTakesTheNamedThenThePresentThenTheLastUsed(t *testing.T) {
	t.Setenv("HOME", tempDir(t))
	_, err := Find("", t.Logf)
	refused(t, err, "no last used")
	one, source := opened(t, "mkdir below")
	two, _ := opened(t, "")
	found := func(named string) string { return must(Find(named, t.Logf)).Dir() }
	equal(t, "the last used", found(""), two.Dir())
	t.Chdir(one.Dir() + "/below")
	equal(t, "the present", found(""), one.Dir())
	equal(t, "the named", found(two.Dir()), two.Dir())
	for _, unmanaged := range []string{source, ".", "missing"} {
		_, err = Find(unmanaged, t.Logf)
		refused(t, err, "not a managed workspace")
	}

	must(one.CreateCheckpoint("base"))
	plan := must(one.CreateBranch("base", "plan")).Path
	t.Chdir(plan + "/below")
	equal(t, "in a branch", found(""), plan)
	t.Chdir(source)
	equal(t, "after a branch", found(""), plan)
	data := must(must(one.Branch("plan")).DataDir())
	equal(t, "the mode of its data", must(os.Stat(data)).Mode().Perm(), 0o700)
	must(one.DeleteBranch("plan"))
	equal(t, "after its deletion", found(""), one.Dir())
	equal(t, "whether its data is left", exists(data), false)

	moved := filepath.Join(tempDir(t), "moved")
	check(t, os.Rename(one.Dir(), moved))
	equal(t, "status after a move", status(t, must(Find(moved, t.Logf)), Comparison{}), "")
}

func TestOpenRefusesWhatWouldMixDirectories(t *testing.T) {
	t.Parallel()
	w, source := opened(t, "mkdir below; echo one > a")
	other := tempDir(t)
	sh(t, other, "echo mine > file")
	before := read(t, source)
	for _, c := range []struct{ source, root, reason string }{
		{source, source, "one in the other"},
		{source, source + "/new", "one in the other"},
		{source + "/below", source, "one in the other"},
		{source, other, "neither empty nor"},
		{other, w.Dir(), "was not made from"},
		{source + "/a", other, "not a directory"},
	} {
		_, err := Open(c.source, c.root, t.Logf)
		refused(t, err, c.reason)
	}
	holds(t, source, before)
	equal(t, "the other directory", sh(t, other, "ls -A"), "file")

	adopted := must(Open("", other, t.Logf))
	sh(t, other, "rm file")
	equal(t, "status where there is no source", status(t, adopted, Comparison{}), "deleted file")
}

func TestCopiesKeepTimesAndPassOverWhatHasNoContent(t *testing.T) {
	t.Parallel()
	w, _ := opened(t, "mkdir d; touch -t 200102030405 d/old; mkfifo pipe")
	must(w.CreateCheckpoint("base"))
	for _, dir := range []string{w.Dir(), must(w.CreateBranch("base", "plan")).Path} {
		equal(t, "the year", must(os.Stat(dir+"/d/old")).ModTime().Year(), 2001)
		equal(t, "entries", sh(t, dir, "ls"), "d")
	}
	sh(t, w.Dir(), "mkfifo d/pipe; echo new > d/old")
	must(w.Discard())
	sh(t, w.Dir(), "test -p d/pipe")
	equal(t, "whether make sees that it changed", must(os.Stat(w.Dir()+"/d/old")).ModTime().Year() > 2001, true)
}

func TestASourceMayBeReadOnlyOrPartlyUnreadable(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root reads all")
	}
	t.Parallel()
	w, source := opened(t, "mkdir closed; touch a secret closed/b; chmod 0 closed secret")
	equal(t, "entries", sh(t, w.Dir(), "ls"), "a")
	equal(t, "the mode", must(os.Stat(source+"/secret")).Mode(), 0)

	w, source = opened(t, "echo one > a; "+commitAll+"chmod -R a-w .")
	holds(t, w.Dir(), read(t, source))
}
