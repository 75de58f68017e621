package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// NodeModules returns the directory of the packages of tests/package.json.
func NodeModules(t testing.TB) string {
	t.Helper()
	modules := filepath.Join(Root(), "tests", "node_modules")
	Need(t, filepath.Join(modules, ".bin", "vite"))
	return modules
}

// NodeForBoxes returns a directory to mount, with bin/node and node_modules. They
// are copied, since the repository may be where a box cannot mount it from.
func NodeForBoxes(t testing.TB) string {
	t.Helper()
	node, err := filepath.EvalSymlinks(Need(t, "node"))
	Check(t, err)
	dir := TempDir(t)
	Check(t, os.Mkdir(filepath.Join(dir, "bin"), 0o755))
	copyInto(t, filepath.Join(dir, "bin"), node)
	copyInto(t, dir, NodeModules(t))
	return dir
}

// copyInto makes hard links where it can: the packages are hundreds of megabytes.
func copyInto(t testing.TB, dir, source string) {
	t.Helper()
	if exec.Command("cp", "-RPl", source, dir).Run() == nil {
		return
	}
	if output, err := exec.Command("cp", "-RP", "--remove-destination", source, dir).CombinedOutput(); err != nil {
		t.Fatalf("copying %s: %v\n%s", source, err, output)
	}
}
