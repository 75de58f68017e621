package tree

import (
	"io/fs"
	"os"
)

// eachChild visits the entries of the directory called base in parent, until visit fails.
func eachChild(parent *os.Root, base string, visit func(dir *os.Root, child fs.DirEntry) error) error {
	dir, err := parent.OpenRoot(base)
	if err != nil {
		return err
	}
	defer dir.Close()
	children, err := fs.ReadDir(dir.FS(), ".")
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := visit(dir, child); err != nil {
			return err
		}
	}
	return nil
}
