// Package rig runs the built binaries for tests and benchmarks: a real gateway
// on a loopback address of its own, with real boxes.
package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/internal/tree"
)

// built holds the binaries where any user can run them: bin, and tools for inside boxes.
var built string

// Main builds the binaries, runs the tests, and cleans up. Call it from TestMain.
func Main(m *testing.M) {
	var err error
	if built, err = publicTempDir(); err == nil {
		err = build()
	}
	code := 1
	if err == nil {
		code = m.Run()
	}
	if err := errors.Join(err, tree.Remove(built)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// Root returns the top of the repository.
func Root() string {
	dir, _ := os.Getwd()
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "Caddyfile")); err == nil {
			break
		}
	}
	return dir
}

// Bin returns the path of something that make build builds.
func Bin(name string) string { return filepath.Join(built, "bin", name) }

// publicTempDir is outside /tmp, since a box has its own /tmp and can mount nothing under it.
func publicTempDir() (string, error) {
	dir, err := os.MkdirTemp("/var/tmp", "boxgate-test-")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}

// TempDir returns a directory that every user can read, and that a box can mount.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := publicTempDir()
	Check(t, err)
	t.Cleanup(func() { Check(t, tree.Remove(dir)) })
	return dir
}

func build() error {
	// Packages are tested side by side, and share the repository's bin.
	lock, err := os.Open(filepath.Join(Root(), "Makefile"))
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	return errors.Join(
		run(nil, "make", "--silent", "build"),
		run(nil, "cp", "-r", "bin", built),
		buildForRaces(),
		run([]string{"CGO_ENABLED=0"}, "go", "build", "-trimpath", "-o", filepath.Join(built, "tools", "bin", "app"), "./tests/rig/app"),
		run(nil, "chmod", "-R", "a+rX", built),
	)
}

// buildForRaces puts the race detector in the gateway if BOXGATE_TEST_RACE is set.
func buildForRaces() error {
	if os.Getenv("BOXGATE_TEST_RACE") == "" {
		return nil
	}
	return run([]string{"CGO_ENABLED=1"}, "go", "build", "-race", "-tags=nobadger,nomysql,nopgx", "-o", Bin("caddy"), "./cmd/caddy")
}

func run(env []string, name string, args ...string) error {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = Root(), append(os.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", cmd, err, output)
	}
	return nil
}

// GoBuild builds a package of the repository into output. env may choose another target.
func GoBuild(t testing.TB, env []string, output string, args ...string) {
	t.Helper()
	Check(t, run(append([]string{"CGO_ENABLED=0"}, env...), "go", append([]string{"build", "-trimpath", "-o", output}, args...)...))
}

// Need returns the path of a program. Without it the test is skipped, except in CI, where it fails.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		unmet(t, program+" is not installed; make test installs it")
	}
	return path
}

// Mount returns the line of a runtime block that gives boxes a program's toolchain, if they lack it.
func Mount(t testing.TB, program string) string {
	t.Helper()
	path, err := filepath.EvalSymlinks(Need(t, program))
	Check(t, err)
	if filepath.Dir(path) == "/usr/bin" {
		return ""
	}
	return "mount " + filepath.Dir(filepath.Dir(path)) + "\n"
}

// NeedRoot skips the test for any other user, except in CI, where it fails.
func NeedRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		unmet(t, "this needs root")
	}
}

func unmet(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}
