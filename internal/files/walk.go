package files

import (
	"context"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// A Tree is a directory as git sees it, whether or not it is in a repository.
// Its paths are relative, and the top is "". It is for one goroutine and a short time.
type Tree struct {
	abs    string
	outer  *ignoreFile
	scopes map[string]scope
}

// A scope is what decides whether a directory's entries are ignored.
type scope struct {
	rules   *ignoreFile
	ignored bool // the directory is, so all in it is
}

// A Child is an entry of a directory in a [Tree].
type Child struct {
	fs.DirEntry
	Path    string
	Ignored bool
}

// Tree takes in the ignore files above path, up to the top of its repository
// or else to Root. If they ignore path itself they are dropped, since it was asked for by name.
func (d Dir) Tree(path string) *Tree {
	t := &Tree{abs: d.resolve(path), scopes: map[string]scope{}}
	dirs := slices.Collect(upFrom(t.abs))
	top := slices.IndexFunc(dirs, func(dir string) bool { return exists(dir, ".git") })
	if top < 0 {
		top = slices.Index(dirs, filepath.Clean(d.Root))
	}
	for i := top; i > 0; i-- {
		if t.outer = t.outer.within(dirs[i], exists); t.outer.ignores(dirs[i-1], true) {
			t.outer = nil
		}
	}
	return t
}

// within returns the rules for the entries of dir. A repository does not inherit any.
func (f *ignoreFile) within(dir string, has func(dir, name string) bool) *ignoreFile {
	if has(dir, ".git") {
		f = (*ignoreFile)(nil).with(dir, ".git/info/exclude")
	}
	if has(dir, ".gitignore") {
		f = f.with(dir, ".gitignore")
	}
	return f
}

func exists(dir, name string) bool {
	_, err := os.Lstat(join(dir, name))
	return err == nil
}

// upFrom yields a directory and each one above it.
func upFrom(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir := filepath.Clean(dir); yield(dir) && dir != filepath.Dir(dir); {
			dir = filepath.Dir(dir)
		}
	}
}

// Ignores reports whether a path would be ignored. It need not exist.
func (t *Tree) Ignores(path string, isDir bool) bool {
	if path == "" {
		return false
	}
	s := t.scopeOf(parentOf(path))
	return s.ignored || s.rules.ignores(join(t.abs, path), isDir)
}

// Children returns a directory's entries in order of name.
func (t *Tree) Children(dir string) ([]Child, error) {
	children, _, err := t.read(dir, t.inherited(dir))
	return children, err
}

func (t *Tree) scopeOf(dir string) scope {
	s, known := t.scopes[dir]
	if !known {
		s = t.inherited(dir)
		s.rules = s.rules.within(join(t.abs, dir), exists)
		t.scopes[dir] = s
	}
	return s
}

// inherited is a directory's scope without its own ignore files.
func (t *Tree) inherited(dir string) scope {
	if dir == "" {
		return scope{rules: t.outer}
	}
	return scope{t.scopeOf(parentOf(dir)).rules, t.Ignores(dir, true)}
}

func parentOf(path string) string { return path[:max(strings.LastIndexByte(path, '/'), 0)] }

// A Visitor gets a directory's entries in order of name, or why they could not
// be read. It returns those to go into, of which only real directories count.
type Visitor func(dir string, children []Child, err error) (enter []Child, _ error)

// Walk visits the top, and the directories that visit chooses, several at a time. It never enters .git.
func (t *Tree) Walk(ctx context.Context, visit Visitor) error {
	type place struct {
		dir string
		scope
	}
	for level := []place{{"", t.inherited("")}}; len(level) > 0; {
		var mu sync.Mutex // guards next
		var next []place
		err := inParallel(ctx, len(level), func(_, i int) error {
			children, rules, err := t.read(level[i].dir, level[i].scope)
			enter, err := visit(level[i].dir, children, err)
			mu.Lock()
			defer mu.Unlock()
			for _, child := range enter {
				if child.IsDir() && child.Name() != ".git" {
					next = append(next, place{child.Path, scope{rules, child.Ignored}})
				}
			}
			return err
		})
		if err != nil {
			return err
		}
		level = next
	}
	return nil
}

func (t *Tree) read(dir string, outer scope) ([]Child, *ignoreFile, error) {
	abs := join(t.abs, dir)
	entries, err := readDir(abs)
	rules := outer.rules.within(abs, func(_, name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	})
	children, top := make([]Child, len(entries)), len(strings.TrimSuffix(t.abs, "/"))+1
	for i, entry := range entries {
		path := join(abs, entry.Name())
		children[i] = Child{entry, path[top:], outer.ignored || rules.ignores(path, entry.IsDir())}
	}
	return children, rules, err
}

// find returns the sorted paths of what is no directory and is wanted, at most
// depth levels down. It passes over subdirectories that cannot be read.
func (t *Tree) find(ctx context.Context, includeIgnored bool, depth int, wanted func(Child) bool) ([]string, error) {
	var mu sync.Mutex // guards paths
	var paths []string
	err := t.Walk(ctx, func(dir string, children []Child, err error) (enter []Child, _ error) {
		if err != nil && dir == "" {
			return nil, err
		}
		found := make([]string, 0, len(children))
		for _, child := range children {
			switch {
			case child.Ignored && !includeIgnored, child.Name() == ".git":
			case child.IsDir():
				if strings.Count(child.Path, "/")+1 < depth {
					enter = append(enter, child)
				}
			case wanted(child):
				found = append(found, child.Path)
			}
		}
		mu.Lock()
		defer mu.Unlock()
		paths = append(paths, found...)
		return enter, nil
	})
	slices.Sort(paths)
	return paths, err
}

func workers() int { return min(runtime.NumCPU(), 16) }

// inParallel starts jobs 0 to n-1 in order, until one fails. Each worker does one job at a time.
func inParallel(ctx context.Context, n int, job func(worker, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var started atomic.Int64
	for worker := range min(workers(), n) {
		group.Go(func() error {
			for ctx.Err() == nil {
				i := int(started.Add(1)) - 1
				if i >= n {
					return nil
				}
				if err := job(worker, i); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
