package dirsync

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/boxgate/boxgate/internal/files"
)

// A listing is the entries of some directories, by path.
type listing map[string]Entry

// onBoth asks the two sides the same thing at the same time.
func onBoth[T any](ctx context.Context, from, to Side, ask func(context.Context, Side) (T, error)) (source, target T, _ error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { source, err = ask(ctx, from); return err })
	group.Go(func() (err error) { target, err = ask(ctx, to); return err })
	err := group.Wait()
	return source, target, err
}

// listDiffering lists, on both sides, the directories whose digests differ.
func listDiffering(ctx context.Context, from, to Side, opts Options) (source, target listing, _ error) {
	has, had, err := onBoth(ctx, from, to, func(ctx context.Context, side Side) (map[string]string, error) {
		return allDigests(ctx, side, opts.IncludeIgnored)
	})
	if err != nil {
		return nil, nil, err
	}
	if _, exists := has[""]; !exists {
		return nil, nil, files.Errorf(fs.ErrNotExist, "the directory to copy from does not exist")
	}
	var dirs []string
	for dir, digest := range has {
		if digest == "" || digest != had[dir] {
			dirs = append(dirs, dir)
		}
	}
	for dir := range had {
		// Without Delete, this only tells whether a directory that is in a file's way is empty.
		_, shared := has[dir]
		if _, parentShared := has[parent(dir)]; !shared && (opts.Delete || parentShared) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return onBoth(ctx, from, to, func(ctx context.Context, side Side) (listing, error) {
		return allEntries(ctx, side, dirs)
	})
}

// listTracked adds files that the digests leave out, as if nothing ignored them.
func listTracked(ctx context.Context, from, to Side, paths []string, source, target listing) error {
	var dirs []string
	for _, path := range paths {
		dirs = append(dirs, parent(path))
	}
	slices.Sort(dirs)
	dirs = slices.Compact(dirs)
	has, had, err := onBoth(ctx, from, to, func(ctx context.Context, side Side) (listing, error) { return allEntries(ctx, side, dirs) })
	for _, path := range paths {
		if is, exists := has[path]; exists {
			is.Ignored = false
			source[path] = is
		}
		if was, exists := had[path]; exists {
			target[path] = was
		}
	}
	return err
}

func errBadReply(what string) error {
	return files.Errorf(files.ErrInvalid, "the other side answered with %s", what)
}

func allDigests(ctx context.Context, side Side, includeIgnored bool) (map[string]string, error) {
	all, held := map[string]string{}, tally{}
	for req := (DigestsRequest{IncludeIgnored: includeIgnored}); ; {
		page, err := side.Digests(ctx, req)
		if err != nil {
			return nil, err
		}
		known := len(all)
		for dir, digest := range page.Digests {
			if err := held.add(dir, len(digest)); err != nil {
				return nil, err
			}
			all[dir] = digest
		}
		if req.After = page.Next; page.Next == "" {
			return all, nil
		} else if len(all) == known {
			return nil, errBadReply("a page that leads nowhere")
		}
	}
}

func allEntries(ctx context.Context, side Side, dirs []string) (listing, error) {
	all, held := listing{}, tally{}
	for dirs := range batches(dirs, requestRoom, jsonSize) {
		for req := (EntriesRequest{Dirs: dirs}); len(req.Dirs) > 0; {
			page, err := side.Entries(ctx, req)
			if err != nil {
				return nil, err
			}
			if page.Done < 0 || page.Done > len(req.Dirs) || page.Done == 0 && len(page.Entries) == 0 {
				return nil, errBadReply("a page that leads nowhere")
			}
			for _, e := range page.Entries {
				if _, asked := slices.BinarySearch(dirs, parent(e.Path)); !asked || e.Path == "" || e.Size < 0 {
					return nil, errBadReply("an entry that was not asked for")
				}
				if err := held.add(e.Path, len(e.Link)+len(e.Type)); err != nil {
					return nil, err
				}
				if _, name := split(e.Path); isGit(name) {
					e.Type = files.Other
				}
				all[e.Path] = e
			}
			req = EntriesRequest{Dirs: req.Dirs[page.Done:], After: page.After}
		}
	}
	return all, nil
}

// A tally checks the paths that a side names, and bounds the memory that they take.
type tally struct{ entries, bytes int }

func (t *tally) add(path string, extra int) error {
	const maxBytes = 512 << 20
	if t.entries, t.bytes = t.entries+1, t.bytes+len(path)+extra; t.entries > maxTreeEntries || t.bytes > maxBytes {
		return errHugeTree()
	}
	if path == "" {
		return nil
	}
	if slices.ContainsFunc(strings.Split(parent(path), "/"), isGit) {
		return errBadReply("a path inside .git")
	}
	return checkPath(path)
}

// inspect asks a side one question about each path, in as many requests as that takes.
func inspect[T any](paths []string, ask func(paths []string) ([]T, error)) ([]T, error) {
	var all []T
	for paths := range batches(paths, requestRoom, jsonSize) {
		answers, err := ask(paths)
		if err != nil {
			return nil, err
		}
		if len(answers) != len(paths) {
			return nil, errBadReply("too few or too many answers")
		}
		all = append(all, answers...)
	}
	return all, nil
}
