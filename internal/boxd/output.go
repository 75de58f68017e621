package boxd

import (
	"context"
	"io"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/runes"
)

const followChunk = 64 << 10

func (p *process) logOf(stderr bool) *outputLog {
	if stderr {
		return &p.stderr.log
	}
	return &p.stdout.log
}

func (p *process) output(stream *wire.Stream, want wire.OutputRange) (wire.None, error) {
	stream.Then(func() error { return stream.SendBody(p.logOf(want.Stderr).Range(want.Offset, want.Length)) })
	return wire.None{}, nil
}

// chunk reads from an offset, or from that far before the end if it is negative.
// It passes over what is no longer kept, and cuts no character in two.
func (p *process) chunk(want wire.OutputRange) wire.Chunk {
	log, running := p.logOf(want.Stderr), p.running()
	c := wire.Chunk{Stderr: want.Stderr, Offset: want.Offset, Size: log.Size()}
	if want.Offset < 0 {
		c.Offset = max(0, c.Size+want.Offset)
	}
	c.Offset = log.KeptFrom(c.Offset)
	c.Data, _ = io.ReadAll(log.Range(c.Offset, min(want.Length, c.Size-c.Offset))) // what cannot be read is left out
	if c.Offset != want.Offset && c.Offset > 0 {
		whole := runes.TrimStart(c.Data)
		c.Offset, c.Data = c.Offset+int64(len(c.Data)-len(whole)), whole
	}
	// Where no more of the character can follow, its pieces are all that there is.
	if whole, atEnd := runes.TrimEnd(c.Data), c.End() == c.Size; atEnd && running || !atEnd && len(whole) > 0 {
		c.Data = whole
	}
	return c
}

// follow sends the process's output as it comes, and replies when the process has ended.
func (p *process) follow(stream *wire.Stream, from wire.Offsets) (wire.Process, error) {
	ctx, cancel := stream.Context(context.Background())
	defer cancel()
	outputs := []wire.OutputRange{{Offset: from.Stdout, Length: followChunk}, {Offset: from.Stderr, Length: followChunk, Stderr: true}}
	if err := stream.Emit(wire.Chunk{State: new(p.state())}); err != nil {
		return wire.Process{}, err
	}
	for {
		changed, state := p.changed.wait(), p.state()
		more := false
		for i, size := range []int64{state.StdoutSize, state.StderrSize} {
			c := p.chunk(outputs[i])
			if outputs[i].Offset = c.End(); len(c.Data) > 0 {
				if err := stream.Emit(c); err != nil {
					return state, err
				}
				more = more || c.End() < size
			}
		}
		switch {
		case more:
			continue
		case !state.Running:
			return state, nil
		}
		select {
		case <-changed:
		case <-p.done:
		case <-ctx.Done():
			return state, ctx.Err()
		}
	}
}
