package workcopy

import (
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// A crew walks a tree on several cores. Its zero value is ready.
type crew struct{ helpers atomic.Int32 }

// each visits a directory's entries, and hands those that may be directories to helpers while there is a core for them.
func (c *crew) each(children []node, visit func(*node) error) error {
	var group *errgroup.Group
	var err error
	for i := 0; i < len(children) && err == nil; i++ {
		child := &children[i]
		if !child.isDir() && child.mode != unknown || c.helpers.Load() >= maxHelpers {
			err = visit(child)
			continue
		}
		if group == nil {
			group = new(errgroup.Group)
		}
		c.helpers.Add(1)
		group.Go(func() error {
			defer c.helpers.Add(-1)
			return visit(child)
		})
	}
	if group == nil {
		return err
	}
	c.helpers.Add(-1) // one who waits leaves a core free
	defer c.helpers.Add(1)
	if theirs := group.Wait(); err == nil {
		return theirs
	}
	return err
}

var maxHelpers = int32(min(runtime.GOMAXPROCS(0), 16))
