package workcopy

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/boxgate/boxgate/internal/files"
)

// A filter says what status and diff leave out: .git, and what git would ignore and does not track.
type filter struct {
	includeIgnored bool
	tracked        []func() []string // sorted paths, which git is asked for only if something is ignored

	mu    sync.Mutex // guards rules
	rules *files.Tree
}

// newFilter asks the source's repository too, so that a file's removal from git does not hide its deletion.
func (s *session) newFilter(includeIgnored bool) *filter {
	f := &filter{includeIgnored: includeIgnored, rules: files.Dir{Root: s.Dir()}.Tree("")}
	for _, dir := range []string{s.Dir(), string(s.Source)} {
		if dir != "" {
			f.tracked = append(f.tracked, sync.OnceValue(func() []string { return trackedIn(dir) }))
		}
	}
	return f
}

func trackedIn(dir string) []string {
	return strings.Split(strings.TrimSuffix(askGit(dir, "ls-files", "-z"), "\x00"), "\x00")
}

func (f *filter) hides(name string, isDir bool) bool {
	if path.Base(name) == ".git" {
		return true
	}
	return !f.includeIgnored && f.ignores(name, isDir) && !f.tracks(name, isDir)
}

func (f *filter) ignores(name string, isDir bool) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.rules.Ignores(name, isDir)
}

// tracks reports whether git has a file, or any in a directory.
func (f *filter) tracks(name string, isDir bool) bool {
	for _, list := range f.tracked {
		go list() // so that both are read at once
	}
	if isDir {
		name += "/"
	}
	found := false
	for _, list := range f.tracked {
		paths := list()
		i, exactly := slices.BinarySearch(paths, name)
		found = found || exactly || isDir && i < len(paths) && strings.HasPrefix(paths[i], name)
	}
	return found
}
