package workcopy

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/boxgate/boxgate/internal/tree"
)

// Each runs in a directory that holds source and work.
var commandsToKill = map[string]func(Workspace) error{
	"open":              func(Workspace) error { return nil },
	"apply":             func(w Workspace) error { _, err := w.Apply(); return err },
	"discard":           func(w Workspace) error { _, err := w.Discard(); return err },
	"checkpoint create": func(w Workspace) error { _, err := w.CreateCheckpoint(""); return err },
	"checkpoint delete": func(w Workspace) error { return w.DeleteCheckpoints("other") },
	"branch create":     func(w Workspace) error { _, err := w.CreateBranch("other", "new"); return err },
	"branch apply":      func(w Workspace) error { _, err := w.ApplyBranch("plan"); return err },
	"branch delete":     func(w Workspace) error { _, err := w.DeleteBranch("plan"); return err },
}

func runToBeKilled(name string) {
	fmt.Println() // from now on
	if err := commandsToKill[name](must(Open("source", "work", func(string, ...any) {}))); err != nil {
		panic(err)
	}
}

// runFor runs a command in a process of its own, kills that after a time, and returns how long it ran.
func runFor(t *testing.T, top, name string, limit time.Duration) time.Duration {
	program := "/proc/self/exe" // which an ordinary user can reach wherever it is
	if !exists(program) {
		program = must(os.Executable())
	}
	cmd := exec.Command(program)
	cmd.Dir, cmd.Env, cmd.Stderr = top, append(os.Environ(), commandVariable+"="+name), os.Stderr
	out := must(cmd.StdoutPipe())
	check(t, cmd.Start())
	must(out.Read(make([]byte, 1)))
	began := time.Now()
	defer time.AfterFunc(limit, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); cmd.ProcessState.Exited() {
		check(t, err)
	}
	return time.Since(began)
}

// fill writes a tree in which every entry depends on the version.
func fill(t tester, top string, version int) {
	for i := range 6 {
		parent := filepath.Join(top, fmt.Sprint("d", i+version))
		check(t, tree.Remove(parent))
		check(t, os.Mkdir(parent, 0o755))
		for j := range 4 {
			check(t, os.WriteFile(filepath.Join(parent, fmt.Sprint(j+version)), fmt.Appendf(nil, "%d %d %d", i, j, version), 0o644))
		}
		check(t, os.Chmod(parent, 0o555))
	}
}

func TestAKillAtAnyMomentLosesNothing(t *testing.T) {
	t.Parallel()
	for name := range commandsToKill {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			whole := killAndCheck(t, name, time.Minute)
			for range 12 {
				killAndCheck(t, name, rand.N(whole))
			}
		})
	}
}

func killAndCheck(t *testing.T, name string, limit time.Duration) time.Duration {
	top := tempDir(t)
	source, root := filepath.Join(top, "source"), filepath.Join(top, "work")
	check(t, os.Mkdir(source, 0o755))
	fill(t, source, 0)
	first := read(t, source)
	if name == "open" {
		ran := runFor(t, top, name, limit)
		w := must(Open(source, root, t.Logf))
		holds(t, root, first)
		equal(t, "status", status(t, w, Comparison{}), "")
		equal(t, "checkpoints", len(must(w.ListCheckpoints())), 0)
		return ran
	}
	w := must(Open(source, root, t.Logf))
	fill(t, root, 1)
	must(w.CreateCheckpoint("other"))
	other, plan := read(t, root), must(w.CreateBranch("other", "plan")).Path
	fill(t, plan, 2)
	fill(t, root, 3)
	theirs, mine := read(t, plan), read(t, root)

	ran := runFor(t, top, name, limit)

	changes, now := status(t, w, Comparison{}), read(t, root)
	if done := map[string]contents{"discard": first, "branch apply": theirs}[name]; !maps.Equal(now, mine) {
		alike(t, "the root, which has changed", now, done)
		equal(t, "status", changes, "")
	}
	kept := []contents{now}
	for _, b := range must(w.ListBranches()) {
		holds(t, b.Path, map[string]contents{"plan": theirs, "new": other}[b.Name])
		kept = append(kept, read(t, b.Path))
	}
	equal(t, "branches' directories", len(must(os.ReadDir(filepath.Join(root, branchesPath)))), len(kept)-1)
	for _, c := range must(w.ListCheckpoints()) {
		must(w.RestoreCheckpoint(c.Name))
		restored := read(t, root)
		equal(t, c.Name+" is a state that there was", includes([]contents{other, theirs, mine}, restored), true)
		kept = append(kept, restored)
	}
	equal(t, "the root's and the branch's work are kept", includes(kept, mine) && includes(kept, theirs), true)
	return ran
}

func includes(all []contents, one contents) bool {
	return slices.ContainsFunc(all, func(c contents) bool { return maps.Equal(c, one) })
}

func TestWorkDoneAfterAKillIsKept(t *testing.T) {
	t.Parallel()
	w, source := opened(t, "echo first > a")
	check(t, w.do(func(s *session) error {
		s.Pending = &rewrite{From: s.Baseline, To: s.Baseline}
		return s.commit()
	}))
	sh(t, w.Dir(), "echo later > a")
	equal(t, "status", status(t, w, Comparison{}), "")
	holds(t, w.Dir(), read(t, source))
	must(w.RestoreCheckpoint("auto-1"))
	equal(t, "a", sh(t, w.Dir(), "cat a"), "later")
}

func TestCommandsAtOnceTakeTurns(t *testing.T) {
	t.Parallel()
	top := tempDir(t)
	sh(t, top, "mkdir source; echo one > source/a")
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			w, name := must(Open(top+"/source", top+"/work", t.Logf)), fmt.Sprint("n", i)
			must(w.CreateCheckpoint(name))
			check(t, os.WriteFile(filepath.Join(must(w.CreateBranch(name, name)).Path, "a"), []byte(name), 0o644))
			must(w.ApplyBranch(name))
			check(t, w.DeleteCheckpoints(name))
		})
	}
	all.Wait()
	w := must(Find(top+"/work", t.Logf))
	equal(t, "branches", len(must(w.ListBranches())), 8)
	for _, b := range must(w.ListBranches()) {
		sh(t, b.Path, "rm a")
		must(w.at(b.Name).Discard())
		equal(t, "a", sh(t, b.Path, "cat a"), b.Name)
	}
}

func TestWhatIsWrittenDuringACommandStays(t *testing.T) {
	t.Parallel()
	w, _ := opened(t, "echo first | tee edited calm deleted")
	sh(t, w.Dir(), "mkdir added; echo second | tee edited calm added/old; rm deleted")
	check(t, w.do(func(s *session) error {
		now := must(s.snapshot(w))
		sh(t, w.Dir(), "echo thirds | tee edited deleted added/new")
		s.Pending = &rewrite{To: s.Baseline}
		return s.finishRewrite(now)
	}))
	equal(t, "status", status(t, w, Comparison{}), "added added/new, modified deleted, modified edited")
}

func TestAStampFromDuringAScanIsNotTrusted(t *testing.T) {
	t.Parallel()
	w, _ := opened(t, "echo first > a")
	check(t, w.do(func(s *session) error {
		d, n := must(openDir(w.Dir())), node{name: "a"}
		defer d.close()
		stat := must(d.lstat("a"))
		check(t, (&scanner{session: s, began: stat.Ctim.Nano()}).look(d, "", &n))
		equal(t, "trusted within the tick", n.stamp == stampOf(&stat), false)
		check(t, (&scanner{session: s, began: must(s.scratch.tick())}).look(d, "", &n))
		equal(t, "trusted after it", n.stamp == stampOf(&stat), true)
		return nil
	}))
}

func TestCommandsSucceedWhileTheTreeChurns(t *testing.T) {
	t.Parallel()
	w, source := opened(t, "mkdir d; echo first > d/calm")
	stop, path := make(chan struct{}), filepath.Join(w.Dir(), "d", "busy")
	var churn sync.WaitGroup
	churn.Go(func() {
		for {
			select {
			case <-stop:
				return
			default: // any of these may meet a command, and fail
				_, _ = os.WriteFile(path, []byte("file"), 0o644), os.Remove(path)
				_, _ = os.MkdirAll(path+"/below", 0o755), os.RemoveAll(path)
				_, _ = os.Symlink("nowhere", path), os.Remove(path)
			}
		}
	})
	var failures []error
	for range 40 {
		_, scanned := w.Status(Comparison{})
		_, saved := w.CreateCheckpoint("")
		failures = append(failures, scanned, saved)
	}
	close(stop)
	churn.Wait()
	for _, err := range failures {
		check(t, err)
	}
	for _, c := range must(w.ListCheckpoints()) {
		must(w.RestoreCheckpoint(c.Name))
	}
	must(w.Discard())
	holds(t, w.Dir(), read(t, source))
}
