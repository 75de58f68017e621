package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/internal/hostpath"
)

// Where a managed working copy keeps its state. No tool shows or touches either.
const (
	StateName = ".boxgate-local"
	SparePath = ".git/boxgate-local"
)

// IsState reports whether a clean path is, or lies in, the state of a working copy.
func IsState(path string) bool {
	path = "/" + path + "/"
	return strings.Contains(path, "/"+StateName+"/") || strings.Contains(path, "/"+SparePath+"/")
}

// readDir is [os.ReadDir] without such state.
func readDir(abs string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(abs)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return e.Name() == StateName || e.Name() == filepath.Base(SparePath) && filepath.Base(abs) == filepath.Dir(SparePath)
	}), err
}

// Locate returns the absolute form of a path whose links will be followed.
func (d Dir) Locate(path string) (string, error) {
	abs := d.resolve(path)
	if !d.Fenced {
		return abs, nil
	}
	return abs, d.checkInside(path, hostpath.Real(followLinks(abs)))
}

// locateEntry is Locate for a path that means a link itself.
func (d Dir) locateEntry(path string) (string, error) {
	abs := d.resolve(path)
	if !d.Fenced {
		return abs, nil
	}
	return abs, d.checkInside(path, filepath.Join(hostpath.Real(filepath.Dir(abs)), filepath.Base(abs)))
}

func (d Dir) checkInside(path, resolved string) error {
	switch rel, err := filepath.Rel(hostpath.Real(d.Root), resolved); {
	case err != nil || !filepath.IsLocal(rel):
		return PathError(path, Errorf(ErrInvalid, "leads out of the workspace %s, to which the file tools keep", d.Root))
	case IsState(strings.ToLower(rel)): // a file system may ignore case
		return PathError(path, Errorf(ErrInvalid, "is the workspace's own state; boxgate local manages it"))
	}
	return nil
}
