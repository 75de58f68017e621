package workcopy

import (
	"os"
	"path/filepath"
	"testing"
)

const commitAll = "git init -q; git add -A; git commit -qm first; "

func TestTheStateIsHiddenAndOutlivesCleaning(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, after string }{
		"clean":             {commitAll, "git clean -fdx; git clean -fdX"},
		"clean with force":  {commitAll, "git clean -ffdx"},
		"stash":             {commitAll, "echo two > a; git stash -a; git stash pop; git checkout a"},
		"a new repository":  {commitAll, "rm -rf .git; " + commitAll},
		"a late repository": {"", commitAll + "git clean -fdx"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, _ := opened(t, "echo needle > a; yes needle | head -c 2000000 > large; "+c.before)
			sh(t, w.Dir(), "echo saved > b")
			must(w.CreateCheckpoint("saved"))
			sh(t, w.Dir(), "rm b; "+c.after)
			equal(t, "what git sees", sh(t, w.Dir(), "git add -A; git status --porcelain; git ls-files"), "a\nlarge")
			must(must(Find(w.Dir(), t.Logf)).RestoreCheckpoint("saved"))
			equal(t, "b", sh(t, w.Dir(), "cat b"), "saved")
			equal(t, "what grep finds", sh(t, w.Dir(), "grep -rl --exclude='*.clone' needle . | sort"), "./a\n./large")
		})
	}
}

func TestStatusLeavesOutWhatGitDoesAndCheckpointsDoNot(t *testing.T) {
	t.Parallel()
	w, source := opened(t, `printf '.env\nnode_modules/\ndist/\n' > .gitignore; mkdir node_modules dist
		echo old | tee a .env node_modules/{1..100} dist/{forced,dropped,built}; git init -q; git add -f dist/{forced,dropped}; `+commitAll)
	first := read(t, w.Dir())
	sh(t, w.Dir(), "echo new | tee a .env node_modules/1 dist/{forced,built}; git rm -q dist/dropped; git commit -qam second")
	equal(t, "status", status(t, w, Comparison{}), "modified a, deleted dist/dropped, modified dist/forced")
	equal(t, "all of it", status(t, w, Comparison{IncludeIgnored: true}),
		"modified .env, modified a, modified dist/built, deleted dist/dropped, modified dist/forced, modified node_modules/1")
	sh(t, w.Dir(), "git rm -q --cached dist/forced")
	second := read(t, w.Dir())
	applyTo(t, source, w)
	equal(t, "the patched source", sh(t, source, "git status --porcelain; cat .env"), "M a\n D dist/dropped\n M dist/forced\nold")

	kept := must(w.Discard())
	holds(t, w.Dir(), first)
	must(w.RestoreCheckpoint(kept))
	holds(t, w.Dir(), second)
}

func applyTo(t *testing.T, source string, w Workspace) {
	patch := filepath.Join(tempDir(t), "patch")
	check(t, os.WriteFile(patch, must(w.Diff(Comparison{Source: true})), 0o600))
	sh(t, source, "git apply "+patch+"; git apply -R "+patch+"; git apply "+patch)
}

func TestAPatchFitsASourceWithinARepository(t *testing.T) {
	t.Parallel()
	top := tempDir(t)
	sh(t, top, `mkdir -p repo/app; cd repo; git init -q --object-format=sha256; printf 'a\0' > app/binary; seq 5000 > app/long; `+commitAll)
	w := must(Open(top+"/repo/app", top+"/work", t.Logf))
	sh(t, w.Dir(), `head -c 5000 /dev/urandom >> binary; seq 5000 | sed '/7$/d; s/00/x/' > long`)
	must(w.Apply())
	applyTo(t, top+"/repo/app", w)
	holds(t, top+"/repo/app", read(t, w.Dir()))
}

func TestGitInACopyNeverReachesTheSource(t *testing.T) {
	t.Parallel()
	const submodule = "git init -q super; cd super; git -c protocol.file.allow=always submodule -q add ../main sub; git commit -qm sub"
	for name, c := range map[string]struct{ script, source, inside string }{
		"a linked worktree":        {"git -C main worktree add -q ../linked", "linked", ""},
		"one of a bare repository": {"git clone -q --bare main bare; git -C bare worktree add -q ../linked", "linked", ""},
		"one within the source":    {"git -C main worktree add -q inner", "main", "inner"},
		"a submodule":              {submodule, "super/sub", ""},
		"a superproject":           {submodule, "super", "sub"},
		"a link":                   {"mv main/.git moved; ln -s ../moved main/.git", "main", ""},
		"links within":             {"mv main/.git/{objects,refs,info} .; ln -s $PWD/{objects,refs,info} main/.git", "main", ""},
		"core.worktree":            {"git -C main config core.worktree $PWD/main", "main", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			theirs := tempDir(t)
			sh(t, theirs, "mkdir main; cd main; echo one > a; "+commitAll+"cd ..; "+c.script)
			head := sh(t, filepath.Join(theirs, c.source, c.inside), "git rev-parse HEAD --abbrev-ref HEAD")
			before := read(t, theirs)
			w := must(Open(filepath.Join(theirs, c.source), tempDir(t), t.Logf))
			must(w.CreateCheckpoint("base"))
			for _, top := range []string{must(w.CreateBranch("base", "plan")).Path, w.Dir()} {
				dir := filepath.Join(top, c.inside)
				equal(t, "what git sees", sh(t, dir, "git status --porcelain; git rev-parse --show-toplevel HEAD --abbrev-ref HEAD"), dir+"\n"+head)
				sh(t, dir, "echo two > a; git commit -qam second; git tag tagged; git worktree repair; git gc -q; git fsck")
			}
			holds(t, theirs, before)
		})
	}
}

func TestGitInABranchWithNoRepositoryDoesNotFindTheRoots(t *testing.T) {
	t.Parallel()
	w, source := opened(t, "echo one > a")
	must(w.CreateCheckpoint("base"))
	sh(t, w.Dir(), commitAll)
	sh(t, must(w.CreateBranch("base", "plan")).Path, "if git add -A; then exit 1; fi")
	must(w.Discard())
	holds(t, w.Dir(), read(t, source))
}
