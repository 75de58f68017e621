package box

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"time"
	"unicode/utf8"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/problem"
)

// A Process is a command that runs, or is remembered.
type Process struct {
	ExecID    string    `json:"execId"`
	PID       int       `json:"pid" doc:"Of its shell, in the box. It can stand for execId"`
	Cmd       string    `json:"cmd" doc:"Its first 1,000 bytes; empty for an interactive shell"`
	Cwd       string    `json:"cwd"`
	Note      string    `json:"note,omitempty"`
	Terminal  bool      `json:"terminal"`
	StartedAt time.Time `json:"startedAt"`
	Outcome
}

// An Outcome is how a command has ended.
type Outcome struct {
	ExitCode *int          `json:"exitCode" doc:"Null while it runs; 128 plus the number of the signal that ended it"`
	Signal   string        `json:"signal,omitempty"`
	Limit    string        `json:"limit,omitempty" enum:"memory" doc:"The limit of the box that it was killed for"`
	TimedOut bool          `json:"timedOut"`
	Denials  []wire.Denial `json:"denials,omitempty" doc:"What it tried that was not allowed, and why"`
}

func (b *Box) outcome(p wire.Process) Outcome {
	o := Outcome{Signal: p.Signal, TimedOut: p.TimedOut, Denials: p.Denials[:min(len(p.Denials), wire.MaxDenials)]}
	if !p.Running {
		o.ExitCode = &p.ExitCode
	}
	const killed = 128 + 9
	if p.ExitCode == killed && !p.TimedOut && b.ranOutOfMemory(p.ID) {
		o.Limit = "memory"
	}
	return o
}

// ranOutOfMemory lays each of the kernel's kills to the first command that is seen to have died of one.
func (b *Box) ranOutOfMemory(execID string) bool {
	b.power.Lock()
	defer b.power.Unlock()
	if b.instance != nil && b.instance.MemoryKills() > b.memoryKills && b.lastStarved != execID {
		b.memoryKills, b.lastStarved = b.instance.MemoryKills(), execID
	}
	return b.lastStarved == execID
}

func (b *Box) process(p wire.Process) Process {
	return Process{p.ID, p.PID, p.Script, p.Dir, p.Note, p.Terminal, p.StartedAt, b.outcome(p)}
}

func ref(execID string) wire.ProcessRef { return wire.ProcessRef{ID: execID} }

// Processes returns the box's commands and services, oldest first.
func (b *Box) Processes(ctx context.Context) ([]Process, error) {
	all, err := ask(ctx, b, wire.Processes, wire.None{})
	list := []Process{}
	for _, p := range all {
		list = append(list, b.process(p))
	}
	return list, err
}

// Signal sends a signal to all of a command's processes. With none named it ends them.
func (b *Box) Signal(ctx context.Context, execID, signal string) (Process, error) {
	p, err := ask(ctx, b, wire.Stop, wire.Signal{ProcessRef: ref(execID), Name: signal})
	return b.process(p), err
}

// Feed writes to a command's input, and then perhaps ends that.
func (b *Box) Feed(ctx context.Context, execID string, data []byte, end bool) error {
	_, err := ask(ctx, b, wire.Feed, wire.Input{ProcessRef: ref(execID), Data: data, End: end})
	return err
}

// A Size is a terminal's.
type Size struct {
	Cols uint16 `json:"cols" minimum:"1" maximum:"10000"`
	Rows uint16 `json:"rows" minimum:"1" maximum:"10000"`
}

// Resize changes the size of a command's terminal.
func (b *Box) Resize(ctx context.Context, execID string, size Size) error {
	_, err := ask(ctx, b, wire.Resize, wire.NewSize{ProcessRef: ref(execID), Size: wire.Size(size)})
	return err
}

// Bytes are given as text if they are UTF-8, and otherwise in base64.
type Bytes struct {
	Text   string `json:"text,omitempty"`
	Base64 string `json:"base64,omitempty" doc:"In place of text, for bytes that are not UTF-8"`
}

func bytesOf(data []byte) Bytes {
	if utf8.Valid(data) {
		return Bytes{Text: string(data)}
	}
	return Bytes{Base64: base64.StdEncoding.EncodeToString(data)}
}

// Decode returns the bytes themselves.
func (b Bytes) Decode() ([]byte, error) {
	data, err := base64.StdEncoding.AppendDecode([]byte(b.Text), []byte(b.Base64))
	if err != nil {
		return nil, problem.Invalid.New("Use standard base64, with padding.", "base64: %v", err)
	}
	return data, nil
}

// A Piece is a part of a command's output, which ends in a whole character.
type Piece struct {
	Stream string `json:"stream,omitempty" enum:"stdout,stderr"`
	Offset int64  `json:"offset" doc:"Past the one asked for if bytes are no longer kept"`
	Bytes
	Next int64 `json:"next" doc:"The offset to go on from"`
	Size int64 `json:"size" doc:"Of this output so far"`
	// Process is in a page of the log, and in the first and the last piece of a stream, which have no output.
	Process *Process `json:"process,omitempty"`
}

func (b *Box) piece(c wire.Chunk) Piece {
	piece := Piece{Stream: "stdout", Offset: c.Offset, Bytes: bytesOf(c.Data), Next: c.End(), Size: c.Size}
	if c.Stderr {
		piece.Stream = "stderr"
	}
	if c.State != nil {
		piece.Process = new(b.process(*c.State))
	}
	return piece
}

// Log returns up to limit bytes of an output. A negative offset counts back from its end.
func (b *Box) Log(ctx context.Context, execID string, stderr bool, offset, limit int64) (Piece, error) {
	c, err := ask(ctx, b, wire.Log, wire.OutputRange{ProcessRef: ref(execID), Stderr: stderr, Offset: offset, Length: limit})
	return b.piece(c), err
}

// Output opens the exact bytes of an output, from an offset to its present end or the first that is no longer kept.
func (b *Box) Output(ctx context.Context, execID string, stderr bool, offset int64) (*Download, error) {
	const all = 1 << 30 // above what boxd keeps
	c, err := open(ctx, b, ForOperation, transferTimeout, wire.Output, wire.OutputRange{ProcessRef: ref(execID), Stderr: stderr, Offset: offset, Length: all})
	if err != nil {
		return nil, err
	}
	if _, err := wire.Output.Reply(c.Stream); err != nil {
		return nil, c.fail(err)
	}
	return &Download{Reader: io.LimitReader(c.Body(), all), Size: -1, Close: c.end}, nil
}

// Follow opens a command's output as it comes, and keeps the box awake meanwhile.
// A terminal does that only while it has output.
func (b *Box) Follow(ctx context.Context, execID string, stdout, stderr int64) (*Feed[Piece], error) {
	return b.openOutput(ctx, wire.Offsets{ProcessRef: ref(execID), Stdout: stdout, Stderr: stderr}, false)
}

// Listen is Follow from the start, for the gateway's own use, which keeps no box awake.
func (b *Box) Listen(ctx context.Context, execID string) (*Feed[Piece], error) {
	return b.openOutput(ctx, wire.Offsets{ProcessRef: ref(execID)}, true)
}

func (b *Box) openOutput(ctx context.Context, from wire.Offsets, passive bool) (*Feed[Piece], error) {
	c, err := open(ctx, b, ForCommand, 0, wire.Follow, from)
	if err != nil {
		return nil, err
	}
	var first wire.Chunk
	if _, _, err := wire.Follow.Next(c.Stream, &first); err != nil || first.State == nil {
		return nil, c.fail(errors.Join(err, io.ErrUnexpectedEOF))
	}
	if passive || first.State.Terminal {
		c.lease.End()
	}
	ended := false
	return &Feed[Piece]{Close: c.end, Next: func() (Piece, error) {
		if state := first.State; state != nil {
			first.State = nil
			return Piece{Process: new(b.process(*state))}, nil
		}
		if ended {
			return Piece{}, io.EOF
		}
		var chunk wire.Chunk
		more, last, err := wire.Follow.Next(c.Stream, &chunk)
		if ended = !more; err != nil {
			return Piece{}, b.Explain(err)
		}
		if ended {
			return Piece{Process: new(b.process(last))}, nil
		}
		if !passive {
			b.flowing.Store(true)
		}
		return b.piece(chunk), nil
	}}, nil
}

// AwaitPort reports whether a port takes a connection within a time.
func (b *Box) AwaitPort(ctx context.Context, port int, patience time.Duration) (bool, error) {
	lease, err := b.Use(ForOperation)
	if err != nil {
		return false, err
	}
	defer lease.End()
	conn, err := b.Dial(ctx, port, patience)
	if err == nil {
		return true, conn.Close()
	}
	if problem.Is(err, problem.NotListening) {
		err = nil
	}
	return false, err
}
