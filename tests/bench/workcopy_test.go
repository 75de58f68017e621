package bench

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/boxgate/boxgate/tests/rig"
)

func BenchmarkWorkingCopies(b *testing.B) {
	for _, size := range []struct{ files, copies int }{{100, rounds}, {50000, 3}} {
		b.Run(strconv.Itoa(size.files), func(b *testing.B) {
			w := &workbench{B: b, top: rig.TempDir(b)}
			script := strings.Replace(sourceTree, "head -50000", fmt.Sprint("head -", size.files), 1)
			w.run("", "mkdir", "source")
			count := strings.TrimSpace(w.run("", "bash", "-c", script, "bash", "source"))
			report(b, "%s files, %d MiB", count, w.kibibytes("source")>>10)
			// Packed, as in a clone, and with something that is ignored, as in a project that has been built.
			rig.Check(b, w.command("source", "bash", "-ec", "git -c core.bigFileThreshold=1 -c core.compression=1 add -A; "+
				"git -c gc.auto=0 commit -qm first; git repack -dq; echo A=1 > .env").Run())
			w.edits(w.copies(size.copies))
		})
	}
}

// A workbench is a directory with a source, its copies, and a home.
type workbench struct {
	*testing.B
	top string
}

func (w *workbench) command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = filepath.Join(w.top, dir)
	cmd.Env = append(os.Environ(), "LC_ALL=C", "GIT_AUTHOR_NAME=bench", "GIT_COMMITTER_NAME=bench", "EMAIL=bench@example.com")
	if args[0] == rig.Bin("boxgate") {
		cmd.Env = append(cmd.Env, "HOME="+w.top)
	}
	return cmd
}

func (w *workbench) run(dir string, args ...string) string {
	return output(w.B, w.command(dir, args...))
}

func (w *workbench) local(args ...string) string {
	return w.run("work-0", append([]string{rig.Bin("boxgate"), "local"}, args...)...)
}

func (w *workbench) kibibytes(dir string) int {
	size, err := strconv.Atoi(strings.Fields(w.run(dir, "du", "-sk"))[0])
	rig.Check(w, err)
	return size
}

// firstServe returns when the server answers.
func (w *workbench) firstServe(root string) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(w, err)
	_, port, _ := strings.Cut(free.Addr().String(), ":")
	free.Close()
	daemon(w.B, w.command("", rig.Bin("boxgate"), "serve", "--cow-source", "source", "--workspace-root", root, "--port", port))
	for began := time.Now(); ; time.Sleep(time.Millisecond + time.Since(began)/100) {
		reply, err := http.Get("http://127.0.0.1:" + port + "/health")
		if err == nil {
			reply.Body.Close()
			return
		} else if time.Since(began) > rig.Patience {
			w.Fatal(err)
		}
	}
}

// copies returns the milliseconds of cp -a. Each copy starts with nothing left to write, and
// none is removed before the end, since ext4 is slow to reuse inodes that it has just freed.
func (w *workbench) copies(rounds int) float64 {
	var copied, served, branched []float64
	settled := func(do func()) float64 {
		syscall.Sync()
		return milliseconds(do)
	}
	for i := range rounds {
		copied = append(copied, settled(func() { w.run("", "cp", "-a", "source", fmt.Sprint("copy-", i)) }))
		served = append(served, settled(func() { w.firstServe(fmt.Sprint("work-", i)) }))
		base := strings.TrimSpace(w.local("checkpoint", "create"))
		branched = append(branched, settled(func() { w.local("branch", "create", base, fmt.Sprint("plan-", i)) }))
	}
	cp := median(copied)
	report(w.B, "first serve %.0f ms, cp -a %.0f ms: %.2f times its time", median(served), cp, median(served)/cp)
	report(w.B, "branch create %.0f ms, cp -a %.0f ms: %.2f times its time", median(branched), cp, median(branched)/cp)
	return cp
}

// edits times what follows changes to ten files from all over the tree.
func (w *workbench) edits(cp float64) {
	paths := strings.Split(w.run("source", "git", "ls-files", "-z", ":!.gitignore"), "\x00")
	edit := func() {
		for i := range 10 {
			path := filepath.Join(w.top, "work-0", paths[i*len(paths)/10])
			content, err := os.ReadFile(path)
			rig.Check(w, err)
			write(w.B, path, string(content)+time.Now().String()+"\n")
		}
	}
	syscall.Sync()
	var ours, theirs string
	ms := inTurns(3*rounds, edit,
		func() { ours = w.local("status") },
		func() { theirs = w.run("work-0", "git", "status", "--porcelain") })
	rig.Equal(w, "changes", []int{strings.Count(ours, "modified "), strings.Count(theirs, " M ")}, []int{10, 10})
	report(w.B, "status %.1f ms, git status %.1f ms: %.2f times its time", ms[0], ms[1], ms[0]/ms[1])

	const store = "work-0/.boxgate-local/state/store"
	w.local("apply") // git has written its index again
	before := w.kibibytes(store)
	saved := inTurns(rounds, edit, func() { w.local("checkpoint", "create") })[0]
	report(w.B, "checkpoint create %.1f ms: %.1f times faster than cp -a; %d KiB each", saved, cp/saved, (w.kibibytes(store)-before)/(rounds+1))
	discarded := inTurns(rounds, edit, func() { w.local("discard") })[0]
	report(w.B, "discard %.1f ms: %.1f times faster than cp -a", discarded, cp/discarded)
}
