package workcopy

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/internal/tree"
)

// commandVariable makes the test binary run one of the commands, to be killed.
const commandVariable = "WORKCOPY_TEST_COMMAND"

func TestMain(m *testing.M) {
	if name := os.Getenv(commandVariable); name != "" {
		runToBeKilled(name)
		return
	}
	home, err := os.MkdirTemp("", "workcopy-home-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	os.Setenv("HOME", home)
	m.Run()
}

// Root can read and write anything, so the tests in which modes matter run again without it.
func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("all tests run as one")
	}
	t.Parallel()
	cmd := exec.Command("/proc/self/exe", "-test.run=Model|Unreadable|Kill.*/^discard", "-rapid.nofailfile")
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// A tester is a test, or one run of a property.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
	Cleanup(func())
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// must is for calls that a test's setting up makes, where the panic's trace says enough.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T comparable](t tester, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func refused(t tester, err error, reason string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Fatalf("got %v, want an error with %q", err, reason)
	}
}

func tempDir(t tester) string {
	dir := must(filepath.EvalSymlinks(must(os.MkdirTemp("", "workcopy-"))))
	t.Cleanup(func() { check(t, tree.Remove(dir)) })
	return dir
}

func sh(t tester, dir, script string) string {
	t.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// opened returns a workspace, and its source beside it, which the script makes.
func opened(t tester, script string) (w Workspace, source string) {
	t.Helper()
	top := tempDir(t)
	source = filepath.Join(top, "source")
	sh(t, top, "mkdir source; cd source; "+script)
	w, err := Open(source, filepath.Join(top, "work"), t.Logf)
	check(t, err)
	return w, source
}

func status(t tester, w Workspace, c Comparison) string {
	t.Helper()
	changes, err := w.Status(c)
	check(t, err)
	var lines []string
	for _, change := range changes {
		lines = append(lines, change.Status+" "+change.Path)
	}
	return strings.Join(lines, ", ")
}

// contents are a tree by path, as the standard library sees it.
type contents map[string]entry

type entry struct {
	mode fs.FileMode
	data string // a link's target, or a digest of a file
}

func read(t tester, top string) contents {
	t.Helper()
	found := contents{}
	var visit func(path string)
	visit = func(parent string) {
		for _, child := range must(os.ReadDir(filepath.Join(top, parent))) {
			path := join(parent, child.Name())
			abs, e := filepath.Join(top, path), entry{mode: must(child.Info()).Mode()}
			switch {
			case slices.Contains(Hidden, path) || e.mode&(fs.ModeNamedPipe|fs.ModeSocket) != 0:
				continue
			case e.mode&fs.ModeSymlink != 0:
				found[path] = entry{fs.ModeSymlink, must(os.Readlink(abs))}
				continue
			}
			locked := e.mode&0o400 == 0 || child.IsDir() && e.mode&0o100 == 0
			if locked { // only then, since it changes the ctime
				check(t, os.Chmod(abs, 0o700))
			}
			if child.IsDir() {
				visit(path)
			} else {
				e.data = fmt.Sprintf("%.6x", sha256.Sum256(must(os.ReadFile(abs))))
			}
			if found[path] = e; locked {
				check(t, os.Chmod(abs, e.mode))
			}
		}
	}
	visit("")
	return found
}

func holds(t tester, dir string, want contents) {
	t.Helper()
	alike(t, dir, read(t, dir), want)
}

func alike(t tester, what string, got, want contents) {
	t.Helper()
	for _, path := range slices.Concat(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want))) {
		if got[path] != want[path] {
			t.Fatalf("in %s, %q is %v, and should be %v", what, path, got[path], want[path])
		}
	}
}

func storeSize(w Workspace) (size int64) {
	for _, file := range must(os.ReadDir(filepath.Join(w.root, storePath))) {
		size += must(file.Info()).Size()
	}
	return size
}
