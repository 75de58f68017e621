package box

import (
	"cmp"
	"path"
	"strings"
)

// A Root is where a box's commands see its files: [WorkDir], unless it has no file system of its own.
// WorkDir is then another name for it, and the one that policies know.
type Root string

// Root returns the box's.
func (b *Box) Root() Root { return b.record.Load().root() }

func (r *Record) root() Root { return Root(cmp.Or(r.Root, WorkDir)) }

// Under returns what follows dir in a clean path that is in it.
func Under(dir, name string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(name, dir)
	return rest, ok && (rest == "" || rest[0] == '/')
}

// Abs returns the absolute form of a path in the box.
func (r Root) Abs(name string) string {
	if !path.IsAbs(name) {
		return path.Join(string(r), name)
	}
	name = path.Clean(name)
	if _, inside := Under(string(r), name); !inside {
		if rest, aliased := Under(WorkDir, name); aliased {
			return string(r) + rest
		}
	}
	return name
}

// Real returns a path as it was given, unless the box would not know it by that name.
func (r Root) Real(name string) string {
	if r == WorkDir || !path.IsAbs(name) {
		return name
	}
	return r.Abs(name)
}

// Portable returns the absolute form of a path as it would be in any other box.
func (r Root) Portable(name string) string {
	abs := r.Abs(name)
	if rest, inside := Under(string(r), abs); inside {
		return WorkDir + rest
	}
	return abs
}
