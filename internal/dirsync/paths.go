package dirsync

import (
	"iter"
	"strings"

	"github.com/boxgate/boxgate/internal/files"
)

const (
	maxDepth     = 128
	maxPathBytes = 4096

	// These leave room for what surrounds a list, within 900 KiB and 6 MiB.
	requestRoom = 800 << 10
	replyRoom   = 5 << 20
)

// checkPath accepts only the plain spelling of a path under the top.
func checkPath(path string) error {
	if len(path) > maxPathBytes || strings.Count(path, "/") >= maxDepth {
		return files.Errorf(files.ErrTooLarge, "%.200q: is longer than %d bytes or more than %d levels deep", path, maxPathBytes, maxDepth)
	}
	if files.IsState(strings.ToLower(path)) {
		return files.Errorf(files.ErrInvalid, "%q: is a working copy's own state", path)
	}
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." || name == ".." || strings.Contains(name, "\x00") {
			return files.Errorf(files.ErrInvalid, "%q: is not a plain relative path inside the directory", path)
		}
	}
	return nil
}

func split(path string) (dir, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 0)], path[i+1:]
}

func parent(path string) string {
	dir, _ := split(path)
	return dir
}

// isGit also knows the spellings that macOS takes for .git.
func isGit(name string) bool {
	return strings.EqualFold(".git", strings.Map(func(r rune) rune {
		if r >= 0x200c && r <= 0x200f || r >= 0x202a && r <= 0x202e || r >= 0x206a && r <= 0x206f || r == 0xfeff {
			return -1
		}
		return r
	}, name))
}

// jsonSize is no less than a path takes in JSON, with a hash beside it.
func jsonSize(path string) int {
	size := 80 + len(path)
	for _, r := range path {
		if r < ' ' || r > '~' || strings.ContainsRune(`"\<>&`, r) {
			size += 5
		}
	}
	return size
}

func (e Entry) jsonSize() int { return 80 + jsonSize(e.Path) + 2*len(e.Link) }

// batches splits items into runs that fit in room. One that is too large goes alone.
func batches[T any](items []T, room int, size func(T) int) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		start, used := 0, 0
		for i, item := range items {
			if used += size(item); used > room && i > start {
				if !yield(items[start:i]) {
					return
				}
				start, used = i, size(item)
			}
		}
		if start < len(items) {
			yield(items[start:])
		}
	}
}

func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func pathsOf(entries []Entry) []string {
	return mapped(entries, func(e Entry) string { return e.Path })
}
