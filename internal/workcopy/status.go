package workcopy

import (
	"cmp"
	"slices"
	"strings"
)

// A Change is a file or link that differs. A directory is one, with a slash
// at the end of its path, if it came or went empty or has another mode.
type Change struct {
	Path   string `json:"path"`
	Status string `json:"status"` // added, modified or deleted

	before, after *node
}

// A Comparison says what a working copy is compared with.
type Comparison struct {
	Source         bool // the first copy, and not the baseline
	IncludeIgnored bool
}

// Status lists the working copy's changes in order of path.
func (w Workspace) Status(c Comparison) (changes []Change, err error) {
	err = w.do(func(s *session) error {
		changes, err = s.changes(c, false)
		return err
	})
	return changes, err
}

func (s *session) changes(c Comparison, keep bool) ([]Change, error) {
	against := *s.baselineOf(s.branch)
	if c.Source {
		against = s.Origin
	}
	found := comparer{store: s.store, filter: s.newFilter(c), changes: []Change{}}
	now, err := (&scanner{session: s, keep: keep, skip: found.filter.hides}).scanCopy(s.Workspace)
	if err != nil {
		return nil, err
	}
	err = found.below("", topOf(against), now)
	slices.SortFunc(found.changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return found.changes, err
}

// A comparer goes down a snapshot and a scan, only where their digests differ.
type comparer struct {
	store   *store
	filter  *filter
	changes []Change
}

// below takes directories, or nil for none.
func (c *comparer) below(path string, before, after *node) error {
	was, err := c.store.list(before)
	if err != nil {
		return err
	}
	is := cmp.Or(after, &node{}).children
	switch {
	case path == "":
	case before != nil && after != nil:
		if before.mode != after.mode {
			c.add(path+"/", before, after)
		}
	case len(was) == 0 && !slices.ContainsFunc(is, func(n node) bool { return n.isKept() }):
		c.add(path+"/", before, after)
	}
	for a, b := range paired(was, is) {
		if a.same(b) {
			continue
		}
		path := join(path, cmp.Or(a, b).name)
		hides := c.filter.hides
		if !b.isKept() {
			hides = c.filter.hidesGone
		}
		fileA, dirA := shown(path, a, hides)
		fileB, dirB := shown(path, b, hides)
		if fileA != nil || fileB != nil {
			c.add(path, fileA, fileB)
		}
		if dirA != nil || dirB != nil {
			if err := c.below(path, dirA, dirB); err != nil {
				return err
			}
		}
	}
	return nil
}

// shown returns an entry as what it is, unless it is not to be shown.
func shown(path string, n *node, hides func(string, bool) bool) (file, directory *node) {
	switch {
	case !n.isKept() || hides(path, n.isDir()):
		return nil, nil
	case n.isDir():
		return nil, n
	default:
		return n, nil
	}
}

func (c *comparer) add(path string, before, after *node) {
	status := "modified"
	if before == nil {
		status = "added"
	} else if after == nil {
		status = "deleted"
	}
	c.changes = append(c.changes, Change{path, status, before, after})
}
