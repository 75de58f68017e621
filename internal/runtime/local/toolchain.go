package local

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/boxgate/boxgate/internal/hostpath"
)

// A Toolchain is a directory of the host that boxes see read-only, at the same path.
type Toolchain struct {
	// Dir is an absolute path.
	Dir string `json:"dir"`
	// Path lists the directories, relative to Dir, that go at the front of PATH.
	// Default: bin and sbin, where they exist.
	Path []string `json:"path,omitempty"`
}

// Check reports what would keep a box from using the toolchain.
func (t Toolchain) Check() error {
	if !filepath.IsAbs(t.Dir) {
		return fmt.Errorf("mount %s is not an absolute path; write one, or start it with {$HOME}", t.Dir)
	}
	for _, own := range []string{workDir, homeDir, "/tmp", "/proc", "/dev", "/etc", "/.boxgate"} {
		if hostpath.Within(t.Dir, own) || hostpath.Within(own, t.Dir) {
			return fmt.Errorf("mount %s would clash with a box's own %s; name the toolchain's directory, outside %[2]s", t.Dir, own)
		}
	}
	for _, dir := range append([]string{"."}, t.Path...) {
		if !filepath.IsLocal(dir) || strings.Contains(dir, ":") {
			return fmt.Errorf("mount %s: %s cannot go on PATH; name a directory inside the mount, such as bin", t.Dir, dir)
		}
		if !isDir(filepath.Join(t.Dir, dir)) {
			return fmt.Errorf("mount %s: %s is not a directory; correct the path", t.Dir, filepath.Join(t.Dir, dir))
		}
	}
	return nil
}

func (t Toolchain) binDirs() (dirs []string) {
	names := t.Path
	if len(names) == 0 {
		names = []string{"bin", "sbin"}
	}
	for _, name := range names {
		if dir := filepath.Join(t.Dir, name); isDir(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
