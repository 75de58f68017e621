package dirsync

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/internal/files"
)

// A plan is what a sync has to do.
type plan struct {
	remove   []string // children before their parents
	send     []Entry  // parents before their children
	touch    []Entry
	blocked  []string // a directory that must stay is in their way
	kept     []string // the target ignores what is in their place
	badNames []string
}

func makePlan(ctx context.Context, from, to Side, opts Options) (*plan, error) {
	source, target, err := listDiffering(ctx, from, to, opts)
	if err == nil {
		err = listTracked(ctx, from, to, opts.Tracked, source, target)
	}
	if err != nil {
		return nil, err
	}
	p := &plan{}
	if opts.Delete {
		if err := p.chooseRemovals(ctx, from, source, target); err != nil {
			return nil, err
		}
	}
	if opts.KeepIgnored {
		p.keepIgnored(source, target)
	}
	occupied := map[string]bool{}
	for path := range target {
		occupied[parent(path)] = true
	}

	var doubtful []Entry
	for _, path := range slices.Sorted(maps.Keys(source)) {
		switch is, was := source[path], target[path]; {
		case is.Ignored && !opts.IncludeIgnored:
		case is.BadName:
			p.badNames = append(p.badNames, path)
		case is.Type == files.Other:
		case was.Type == files.Directory && is.Type != files.Directory && (occupied[path] || was.Ignored):
			p.blocked = append(p.blocked, path)
		case is.Type != was.Type || is.Size != was.Size || !bytes.Equal(is.Link, was.Link):
			p.send = append(p.send, is)
		case is.Type == files.File && (is.ModTime != was.ModTime || is.Fresh):
			doubtful = append(doubtful, is)
		case is.Mode != was.Mode:
			p.touch = append(p.touch, is)
		}
	}
	return p, p.compareContent(ctx, from, to, doubtful, target)
}

// chooseRemovals takes out of target what the source lacks, unless either side ignores it or something in it.
func (p *plan) chooseRemovals(ctx context.Context, from Side, source, target listing) error {
	var extra []string
	holds := map[string]int{}
	for path, was := range target {
		holds[parent(path)]++
		if _, wanted := source[path]; wanted || was.Ignored || was.Type == files.Other {
			continue
		}
		if was.Type == files.Directory {
			path += "/"
		}
		extra = append(extra, path)
	}
	slices.Sort(extra)
	ignored, err := inspect(extra, func(paths []string) ([]bool, error) {
		result, err := from.Inspect(ctx, InspectRequest{Ignores: paths})
		return result.Ignored, err
	})
	if err != nil {
		return err
	}
	for i, path := range slices.Backward(extra) {
		if path = strings.TrimSuffix(path, "/"); !ignored[i] && holds[path] == 0 {
			p.remove = append(p.remove, path)
			holds[parent(path)]--
			delete(target, path)
		}
	}
	return nil
}

// keepIgnored takes out of source all that would replace something that the target ignores.
func (p *plan) keepIgnored(source, target listing) {
	ignored := map[string]bool{} // in lower case: on macOS, .ENV would replace .env
	for path, was := range target {
		if was.Ignored {
			ignored[strings.ToLower(path)] = true
		}
	}
	withheld := map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(source)) {
		is, was := source[path], target[path]
		inPlace := was.Ignored || was.Type == "" && ignored[strings.ToLower(path)]
		merges := is.Type == files.Directory && was.Type == files.Directory
		if !withheld[parent(path)] && (!inPlace || merges) {
			continue
		}
		alike := is.Type == was.Type && is.Size == was.Size && is.ModTime == was.ModTime && bytes.Equal(is.Link, was.Link)
		if !withheld[parent(path)] && !is.Ignored && !alike {
			p.kept = append(p.kept, path)
		}
		withheld[path] = true
		delete(source, path)
	}
}

// compareContent decides on files of equal size, which are cheaper to hash on both sides than to send.
func (p *plan) compareContent(ctx context.Context, from, to Side, doubtful []Entry, target listing) error {
	has, had, err := onBoth(ctx, from, to, func(ctx context.Context, side Side) ([]string, error) {
		return inspect(pathsOf(doubtful), func(paths []string) ([]string, error) {
			result, err := side.Inspect(ctx, InspectRequest{Hash: paths})
			return result.Hashes, err
		})
	})
	if err != nil {
		return err
	}
	for i, is := range doubtful {
		if was := target[is.Path]; has[i] == "" || has[i] != had[i] {
			p.send = append(p.send, is)
		} else if is.ModTime != was.ModTime || is.Mode != was.Mode {
			p.touch = append(p.touch, is) // so that the next sync need not hash it
		}
	}
	slices.SortFunc(p.send, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return nil
}
