package box

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	callTimeout = 30 * time.Second
	// workTimeout is for a call that may go through a large tree.
	workTimeout     = 5 * time.Minute
	transferTimeout = 30 * time.Minute
)

// bound limits a call to the link's life, and to a time unless that is zero.
func (l *link) bound(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	cancel := func() {}
	if timeout > 0 {
		ctx, cancel = context.WithTimeout(ctx, timeout)
	}
	ctx, end := context.WithCancel(ctx)
	detach := context.AfterFunc(l.life, end)
	return ctx, func() { detach(); end(); cancel() }
}

func call[In, Out any](ctx context.Context, l *link, op wire.Op[In, Out], in In) (Out, error) {
	ctx, cancel := l.bound(ctx, callTimeout)
	defer cancel()
	return op.Call(ctx, l.session, in)
}

// An openCall is a call into a box, which it keeps awake until it ends.
type openCall struct {
	*wire.Stream
	box    *Box
	lease  Lease
	cancel context.CancelFunc
}

// open wakes the box, and sends a request.
func open[In, Out any](ctx context.Context, b *Box, purpose Purpose, timeout time.Duration, op wire.Op[In, Out], in In) (_ *openCall, err error) {
	c := &openCall{box: b}
	if c.lease, err = b.Use(purpose); err != nil {
		return nil, err
	}
	ctx, c.cancel = c.lease.link.bound(ctx, timeout)
	if c.Stream, err = op.Open(ctx, c.lease.link.session, in); err != nil {
		return nil, c.fail(err)
	}
	return c, nil
}

func (c *openCall) end() {
	c.cancel() // which closes the stream
	c.lease.End()
}

// fail ends the call, and returns what its caller should be told.
func (c *openCall) fail(err error) error {
	c.end()
	return c.box.Explain(err)
}

// ask wakes the box, and makes a call that is one request and one reply.
func ask[In, Out any](ctx context.Context, b *Box, op wire.Op[In, Out], in In) (out Out, err error) {
	c, err := open(ctx, b, ForOperation, workTimeout, op, in)
	if err != nil {
		return out, err
	}
	out, err = op.Reply(c.Stream)
	return out, c.fail(err)
}

// A Feed is items that come one at a time. It must be closed.
type Feed[T any] struct {
	// Next waits for an item. It returns [io.EOF] after the last.
	Next  func() (T, error)
	Close func()
}

// A Download is bytes from a box. It must be closed.
type Download struct {
	io.Reader
	Size  int64  // negative if it is not known
	Name  string // to save it under
	Close func()
}

// ReadCloser returns the download as one.
func (d *Download) ReadCloser() io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{d, closerFunc(d.Close)}
}

type closerFunc func()

func (f closerFunc) Close() error {
	f()
	return nil
}

// InstallHint is for a program that a box lacks.
const InstallHint = "Ask the operator to install that package where the box runs. All else works without it."

const renewHint = "Stop the box and restore it, which gives it this version's daemon."

var errOldDaemon = problem.Conflict.New(renewHint, "the box was started by an older gateway, and cannot do this")

// Explain turns a failed call into what its caller should be told.
func (b *Box) Explain(err error) error {
	if err == nil || problem.Shown(err) {
		return err
	}
	if errors.Is(err, wire.ErrTooLarge) {
		return problem.RequestTooLarge.New("Send less at a time.", "the request is too large to pass into a box")
	}
	refusal, refused := errors.AsType[*wire.Error](err)
	if !refused {
		if stopped := b.CheckNotStopped(); stopped != nil {
			return stopped
		}
		b.log.Debug("a call into the box broke off", "error", err)
		return problem.BoxFailed.New("It may have taken effect. Look before you try again.", "the connection to box %s broke off", b.ID())
	}
	code, hint := problem.BoxFailed, "Try again, or start a new box."
	switch refusal.Kind {
	case wire.Invalid:
		code, hint = problem.Invalid, "Mend what the error names, and try again."
	case wire.NotFound:
		code, hint = problem.NotFound, "Check the spelling."
	case wire.Exists:
		code, hint = problem.Conflict, "Nothing was changed."
	case wire.TooLarge:
		code, hint = problem.TransferTooLarge, splitHint
	case wire.Refused:
		code, hint = problem.NotListening, "Start the server in the box, and check its port."
	case wire.Failing:
		code, hint = problem.ServiceFailing, "Read the output of that command, whose name is its execId."
	case wire.Missing:
		code, hint = problem.NotInstalled, InstallHint
	case wire.Exhausted:
		code, hint = problem.BoxBusy, "Wait for its processes to end, free some space, or start a new box."
	case wire.Unsupported:
		return errOldDaemon
	case wire.Failed:
	}
	return code.New(hint, "%.5000s", refusal.Message)
}
