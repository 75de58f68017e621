package workcopy

import (
	"path"
	"sort"
	"strings"
	"sync"

	"github.com/boxgate/boxgate/internal/files"
)

// A filter says what status and diff leave out: .git, and what git would ignore and does not track.
type filter struct {
	Comparison
	here, inSource func() tracked // git is asked only once something is ignored

	mu    sync.Mutex // guards rules
	rules *files.Tree
}

func (s *session) newFilter(c Comparison) *filter {
	return &filter{
		Comparison: c, rules: files.Dir{Root: s.Dir()}.Tree(""),
		here: sync.OnceValue(func() tracked { return trackedIn(s.Dir()) }), inSource: sync.OnceValue(func() tracked { return trackedIn(string(s.Source)) }),
	}
}

func (f *filter) hides(name string, isDir bool) bool {
	return path.Base(name) == ".git" ||
		!f.IncludeIgnored && f.ignores(name, isDir) && !f.here().has(name, isDir) && (!f.Source || !f.inSource().has(name, isDir))
}

// hidesGone asks the source too, since git rm has the working copy's repository forget a file.
func (f *filter) hidesGone(name string, isDir bool) bool {
	return f.hides(name, isDir) && !f.inSource().has(name, isDir)
}

func (f *filter) ignores(name string, isDir bool) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.rules.Ignores(name, isDir)
}

// tracked is a repository's paths in order, each ended by a zero byte.
type tracked string

func trackedIn(dir string) tracked {
	if dir == "" {
		return ""
	}
	return tracked(askGit(dir, "ls-files", "-z"))
}

// has reports whether there is such a file, or any in such a directory.
func (t tracked) has(name string, isDir bool) bool {
	start := name + "\x00"
	if isDir {
		start = name + "/"
	}
	pathAround := func(offset int) string { return string(t[strings.LastIndexByte(string(t[:offset]), 0)+1:]) }
	return strings.HasPrefix(pathAround(sort.Search(len(t), func(offset int) bool { return pathAround(offset) >= start })), start)
}
