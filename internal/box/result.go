package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

// outputHalf is how much of each end of a long output goes into a result.
const outputHalf = 512 << 10

// A Result is what a command has done so far.
type Result struct {
	ExecID    string        `json:"execId"`
	ExitCode  *int          `json:"exitCode" doc:"Null while it runs; 128 plus the number of the signal that ended it"`
	Signal    string        `json:"signal,omitempty"`
	Stdout    string        `json:"stdout"`
	Stderr    string        `json:"stderr"`
	Truncated bool          `json:"truncated" doc:"The middle of an output over 1 MiB was left out"`
	TimedOut  bool          `json:"timedOut"`
	Denials   []wire.Denial `json:"denials,omitempty" doc:"What it tried that was not allowed, and why"`
}

// Result returns the state and output of a command or of a service's latest run.
func (b *Box) Result(ctx context.Context, execID string) (Result, error) {
	lease, err := b.Use(ForOperation)
	if err != nil {
		return Result{}, err
	}
	defer lease.End()
	process, err := call(ctx, lease.link, wire.Inspect, wire.ProcessQuery{ID: execID})
	if err != nil {
		return Result{}, b.explain(err)
	}
	return b.result(ctx, lease.link, process)
}

func (b *Box) result(ctx context.Context, l *link, p wire.Process) (Result, error) {
	ctx, cancel := l.bound(ctx, callTimeout)
	defer cancel()
	stdout, outDropped, outErr := excerpt(ctx, l, wire.OutputRange{ID: p.ID, Length: p.StdoutSize})
	stderr, errDropped, errErr := excerpt(ctx, l, wire.OutputRange{ID: p.ID, Length: p.StderrSize, Stderr: true})
	result := Result{ExecID: p.ID, Signal: p.Signal, Stdout: stdout, Stderr: stderr, Truncated: outDropped || errDropped, TimedOut: p.TimedOut}
	if result.Denials = p.Denials[:min(len(p.Denials), wire.MaxDenials)]; !p.Running {
		result.ExitCode = &p.ExitCode
	}
	return result, b.explain(errors.Join(outErr, errErr))
}

// excerpt returns an output whole, or its two ends around a count of the rest.
func excerpt(ctx context.Context, l *link, all wire.OutputRange) (text string, dropped bool, err error) {
	read := func(offset, length int64) ([]byte, error) {
		if length <= 0 {
			return nil, nil
		}
		stream, err := wire.Output.Open(ctx, l.session, wire.OutputRange{ID: all.ID, Stderr: all.Stderr, Offset: offset, Length: length})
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
	if all.Length > 2*outputHalf {
		headLength, tailLength = outputHalf, outputHalf
	}
	head, headErr := read(0, headLength)
	tail, tailErr := read(all.Length-tailLength, tailLength)
	if err := errors.Join(headErr, tailErr); err != nil || int64(len(head)) >= all.Length {
		return string(head), false, err
	}
	head, tail = trimCutRunes(head, tail)
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", head, all.Length-int64(len(head)+len(tail)), tail), true, nil
}

// trimCutRunes drops the pieces of a character from the end of head and the start of tail.
func trimCutRunes(head, tail []byte) (_, _ []byte) {
	for start := len(head) - 1; start >= max(0, len(head)-utf8.UTFMax); start-- {
		if utf8.RuneStart(head[start]) {
			if !utf8.FullRune(head[start:]) {
				head = head[:start]
			}
			break
		}
	}
	for range utf8.UTFMax - 1 {
		if len(tail) > 0 && !utf8.RuneStart(tail[0]) {
			tail = tail[1:]
		}
	}
	return head, tail
}
