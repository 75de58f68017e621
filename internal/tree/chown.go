package tree

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Chown gives all in dir to owner, except a file that has a second name, which may be outside it.
func Chown(dir string, owner Owner) error {
	if owner.UID == os.Geteuid() {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil || !info.IsDir() && info.Sys().(*syscall.Stat_t).Nlink > 1 {
			return err
		}
		return root.Lchown("."+path[len(dir):], owner.UID, owner.GID)
	})
}
