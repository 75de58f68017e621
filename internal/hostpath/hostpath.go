// Package hostpath compares paths of the file system that the process itself sees.
package hostpath

import "path/filepath"

// Within reports whether path is dir or lies under it. It follows no links.
func Within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// Real follows the links in as much of a path as exists.
func Real(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	path = filepath.Clean(path)
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Real(parent), filepath.Base(path))
	}
	return path
}
