package box

import (
	"context"
	"errors"
	"io"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/files"
)

func scoped[In any](b *Box, dir string, in In) wire.Scoped[In] {
	return wire.Scoped[In]{Scope: wire.Scope{Cap: b.fleet.Settings().TransferCap, Dir: b.Root().Abs(dir)}, In: in}
}

// OnFiles has a box carry out an operation on its files. dir is for those of a sync.
func OnFiles[In, Out any](ctx context.Context, b *Box, op wire.FileOp[In, Out], dir string, in In) (Out, error) {
	return ask(ctx, b, op, scoped(b, dir, in))
}

// Watch opens the changes in a directory, and returns once none can be missed. It keeps no box awake.
func (b *Box) Watch(ctx context.Context, req files.WatchRequest) (*Feed[files.Event], error) {
	c, err := open(ctx, b, ForOperation, 0, wire.Watch, req)
	if err != nil {
		return nil, err
	}
	feed := &Feed[files.Event]{Close: c.end, Next: func() (event files.Event, err error) {
		if more, _, err := wire.Watch.Next(c.Stream, &event); !more || err != nil {
			return event, b.Explain(errors.Join(err, io.ErrUnexpectedEOF))
		}
		return event, nil
	}}
	if _, err := feed.Next(); err != nil {
		return nil, c.fail(err)
	}
	c.lease.End()
	return feed, nil
}
