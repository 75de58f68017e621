package dirsync

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/boxgate/boxgate/internal/files"
)

const (
	maxTreeEntries = 2_000_000
	// freshFor is longer than any file system's tick, within which two files can get one time by chance.
	freshFor = 2 * time.Second
)

func errHugeTree() error {
	return files.Errorf(files.ErrTooLarge, "the tree has more than %d entries; take it in parts", maxTreeEntries)
}

// Digests implements [Side].
func (l Local) Digests(ctx context.Context, req DigestsRequest) (DigestsResult, error) {
	result := DigestsResult{Digests: map[string]string{}}
	if _, err := os.Stat(l.Root); errors.Is(err, fs.ErrNotExist) {
		return result, nil
	}
	var mu sync.Mutex // guards result
	err := l.walk(ctx, req.IncludeIgnored, func(dir string, children []files.Child) error {
		if req.After != "" && dir <= req.After {
			return nil
		}
		digest, err := l.digest(children)
		mu.Lock()
		defer mu.Unlock()
		result.Digests[dir] = digest
		return err
	})
	room := replyRoom
	for _, dir := range slices.Sorted(maps.Keys(result.Digests)) {
		if room < 0 {
			delete(result.Digests, dir)
		} else if room -= jsonSize(dir); room < 0 {
			result.Next = dir
		}
	}
	return result, err
}

func (l Local) digest(children []files.Child) (string, error) {
	summary := make([]byte, 0, 64*len(children))
	for _, child := range children {
		e, err := l.describe(child)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil || e.Fresh || e.BadName:
			return "", err
		case e.Type == files.Directory:
			e.ModTime = 0 // which ignored files change too
		}
		for _, text := range [...]string{child.Name(), string(e.Type), string(e.Link)} {
			summary = append(append(summary, text...), 0)
		}
		for _, number := range [...]int64{e.Size, int64(e.Mode), e.ModTime} {
			summary = binary.AppendVarint(summary, number)
		}
	}
	sum := sha256.Sum256(summary)
	return base64.RawStdEncoding.EncodeToString(sum[:15]), nil
}

// Paths lists all that a sync would send, parents first, as Pack takes it.
func (l Local) Paths(ctx context.Context, includeIgnored bool) ([]string, error) {
	var mu sync.Mutex // guards paths
	var paths []string
	err := l.walk(ctx, includeIgnored, func(_ string, children []files.Child) error {
		mu.Lock()
		defer mu.Unlock()
		for _, child := range children {
			if !utf8.ValidString(child.Name()) {
				return files.Errorf(files.ErrInvalid, "%q: the name is not UTF-8; rename it or ignore it", child.Path)
			}
			paths = append(paths, child.Path)
		}
		if len(paths) > maxTreeEntries {
			return errHugeTree()
		}
		return nil
	})
	slices.Sort(paths)
	return paths, err
}

// walk visits what takes part in a sync, several directories at a time. One that
// cannot be read is an error: taken for empty, it would have its copy emptied.
func (l Local) walk(ctx context.Context, includeIgnored bool, visit func(dir string, children []files.Child) error) error {
	return l.tree().Walk(ctx, func(dir string, children []files.Child, err error) ([]files.Child, error) {
		if err != nil && (dir == "" || !errors.Is(err, fs.ErrNotExist)) {
			return nil, files.PathError(cmp.Or(dir, l.Root), err)
		}
		children = slices.DeleteFunc(children, func(c files.Child) bool {
			return c.Ignored && !includeIgnored || typeOf(c) == files.Other
		})
		err = visit(dir, children)
		return slices.DeleteFunc(children, func(c files.Child) bool { return !utf8.ValidString(c.Name()) }), err
	})
}

func typeOf(child files.Child) files.Type {
	if isGit(child.Name()) {
		return files.Other
	}
	return files.TypeOf(child.Type())
}

func (l Local) describe(child files.Child) (Entry, error) {
	e := Entry{Path: child.Path, Type: typeOf(child), Ignored: child.Ignored}
	if !utf8.ValidString(child.Name()) {
		e.Path, e.Type, e.BadName = path.Join(parent(e.Path), escaped(child.Name())), files.Other, true
	}
	switch e.Type {
	case files.Symlink:
		link, err := os.Readlink(filepath.Join(l.Root, child.Path))
		e.Link = []byte(link)
		return e, files.PathError(child.Path, err)
	case files.File, files.Directory:
		stat, err := child.Info()
		if err != nil {
			return e, files.PathError(child.Path, err)
		}
		e.Mode, e.ModTime = uint32(permissions(stat.Mode(), stat.IsDir())), stat.ModTime().UnixNano()
		if e.Type == files.File {
			e.Size, e.Fresh = stat.Size(), time.Since(stat.ModTime()).Abs() < freshFor
		}
	default:
	}
	return e, nil
}

func escaped(name string) string {
	return strings.ReplaceAll(strings.Trim(strconv.Quote(name), `"`), `\x`, "%")
}

// Entries implements [Side].
func (l Local) Entries(ctx context.Context, req EntriesRequest) (EntriesResult, error) {
	result := EntriesResult{Entries: []Entry{}}
	c, err := openCursor(l.Root)
	if errors.Is(err, fs.ErrNotExist) {
		result.Done = len(req.Dirs)
		return result, nil
	} else if err != nil {
		return result, files.PathError(l.Root, err)
	}
	defer c.Close()
	tree, after, room := l.tree(), string(req.After), replyRoom
	for _, dir := range req.Dirs {
		children, err := childrenOf(c, tree, dir)
		if err := cmp.Or(ctx.Err(), err); err != nil && !isGone(err) {
			return result, files.PathError(dir, err)
		}
		for _, child := range children {
			if child.Name() <= after {
				continue
			}
			entry, err := l.describe(child)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return result, err
			}
			result.Entries = append(result.Entries, entry)
			if room -= entry.jsonSize(); room < 0 {
				result.After = []byte(child.Name())
				return result, nil
			}
		}
		result.Done, after = result.Done+1, ""
	}
	return result, nil
}

func childrenOf(c *cursor, tree *files.Tree, dir string) ([]files.Child, error) {
	if err := checkPath(dir); err != nil && dir != "" {
		return nil, err
	}
	if _, err := c.enter(dir, false); err != nil {
		return nil, err
	}
	return tree.Children(dir)
}
