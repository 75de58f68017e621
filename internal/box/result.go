package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/runes"
)

// maxOutput is how much of each output goes into a result.
const maxOutput = 1 << 20

// A Result is what a command has done so far.
type Result struct {
	ExecID string `json:"execId"`
	PID    int    `json:"pid"`
	Outcome
	Stdout    string `json:"stdout"`
	Stderr    string `json:"stderr"`
	Truncated bool   `json:"truncated" doc:"The middle of an output was left out; its log has it"`
}

// Result returns the state and output of a command or of a service's latest
// run, once it has ended or the patience has. Each output has up to most bytes.
func (b *Box) Result(ctx context.Context, execID string, patience time.Duration, most int64) (Result, error) {
	lease, err := b.Use(ForCommand)
	if err != nil {
		return Result{}, err
	}
	defer lease.End()
	return b.await(ctx, lease.link, wire.ProcessQuery{ProcessRef: ref(execID), Wait: patience > 0, Patience: patience}, most)
}

func (b *Box) await(ctx context.Context, l *link, query wire.ProcessQuery, most int64) (Result, error) {
	waiting, cancel := l.bound(ctx, query.Patience+callTimeout)
	defer cancel()
	p, err := wire.Inspect.Call(waiting, l.session, query)
	if err != nil {
		return Result{}, b.Explain(err)
	}
	ctx, cancel = l.bound(ctx, callTimeout)
	defer cancel()
	most = cmp.Or(most, maxOutput)
	stdout, outDropped, outErr := excerpt(ctx, l, wire.OutputRange{ProcessRef: ref(p.ID), Length: p.StdoutSize}, most)
	stderr, errDropped, errErr := excerpt(ctx, l, wire.OutputRange{ProcessRef: ref(p.ID), Length: p.StderrSize, Stderr: true}, most)
	if p.Running {
		stdout, stderr = runes.TrimEnd(stdout), runes.TrimEnd(stderr)
	}
	return Result{p.ID, p.PID, b.outcome(p), string(stdout), string(stderr), outDropped || errDropped}, b.Explain(errors.Join(outErr, errErr))
}

// excerpt returns an output whole, or its two ends around a count of the rest.
func excerpt(ctx context.Context, l *link, all wire.OutputRange, most int64) (text []byte, dropped bool, err error) {
	read := func(offset, length int64) ([]byte, error) {
		if length <= 0 {
			return nil, nil
		}
		stream, err := wire.Output.Open(ctx, l.session, wire.OutputRange{ProcessRef: all.ProcessRef, Stderr: all.Stderr, Offset: offset, Length: length})
		if err != nil {
			return nil, err
		}
		defer stream.Close()
		if _, err := wire.Output.Reply(stream); err != nil {
			return nil, err
		}
		return io.ReadAll(io.LimitReader(stream.Body(), length))
	}
	headLength, tailLength := all.Length, int64(0)
	if all.Length > most {
		headLength, tailLength = most/2, most/2
	}
	head, headErr := read(0, headLength)
	tail, tailErr := read(all.Length-tailLength, tailLength)
	if err := errors.Join(headErr, tailErr); err != nil || int64(len(head)) >= all.Length {
		return head, false, err
	}
	head, tail = runes.TrimEnd(head), runes.TrimStart(tail)
	return fmt.Appendf(nil, "%s\n[%d bytes left out]\n%s", head, all.Length-int64(len(head)+len(tail)), tail), true, nil
}
