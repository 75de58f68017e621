// Package tree packs, unpacks and removes directories that a box has had its
// way with. Nothing in one can lead these functions outside it. No process may
// be changing the directory meanwhile.
package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Remove deletes dir and all in it, also the directories that were made
// read-only, as Go's module cache is.
func Remove(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer parent.Close()
	if err := unlock(parent, filepath.Base(dir)); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

func unlock(parent *os.Root, base string) error {
	if err := parent.Chmod(base, 0o700); err != nil {
		return err
	}
	return eachChild(parent, base, func(dir *os.Root, child fs.DirEntry) error {
		if !child.IsDir() {
			return nil
		}
		return unlock(dir, child.Name())
	})
}
