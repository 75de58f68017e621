// Package files reads, changes, searches and watches a box's files. Requests
// and results are also the schemas that clients see, so their docs speak to a model.
package files

import (
	"cmp"
	"path/filepath"
	"strings"
)

// maxText leaves a result room for its other fields within 1 MiB.
const maxText = 512 << 10

// A Dir is where relative paths start. Absolute paths are allowed too: the box is the boundary, unless it is fenced.
type Dir struct {
	Root    string // absolute
	MaxSize int64  // no read returns, and no write or edit leaves, more content
	Fenced  bool   // no path may lead out of Root, by a link either
}

func (d Dir) resolve(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(d.Root, path)
}

// shorten undoes resolve, for output that names many paths.
func (d Dir) shorten(abs string) string {
	return strings.TrimPrefix(abs, filepath.Clean(d.Root)+"/")
}

// textRoom is how many bytes of the files' text a result may hold.
func (d Dir) textRoom() int { return int(min(d.MaxSize, maxText)) }

// bounded returns a request's limit, or the usual one if it gives none.
func bounded(asked, usual, most int) int { return min(cmp.Or(max(asked, 0), usual), most) }

// join is [filepath.Join] for parts that are clean already, or empty.
func join(dir, name string) string {
	if dir == "" || name == "" || dir == "/" {
		return dir + name
	}
	return dir + "/" + name
}
