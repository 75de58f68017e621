package client

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strings"

	"github.com/boxgate/boxgate/internal/problem"
)

// A Process is the state of a command in a box.
type Process struct {
	ExecID   string
	Terminal bool
	ExitCode *int // nil while it runs
	Limit    string
	TimedOut bool
	Denials  []struct{ Input, Policy, Reason string }
}

// A Piece is a part of a command's output, or its state.
type Piece struct {
	Stream  string   `json:"stream"`
	Offset  int64    `json:"offset"`
	Text    string   `json:"text,omitempty"`
	Base64  []byte   `json:"base64,omitempty"`
	Next    int64    `json:"next"`
	Size    int64    `json:"size"`
	Process *Process `json:"process,omitempty"`
	Lost    int64    `json:"-"` // how many bytes before it the box no longer keeps
}

// follows notes what is missing between the offset that was asked for and the piece.
func (p *Piece) follows(asked int64) {
	if asked >= 0 {
		p.Lost = max(p.Offset-asked, 0)
	}
}

// Bytes returns the output itself.
func (p Piece) Bytes() []byte { return append(p.Base64, p.Text...) }

// ExecPath returns the route of a command in the client's box.
func ExecPath(execID string) string { return InBox + "/exec/" + url.PathEscape(execID) }

// Process returns a command's state.
func (c Client) Process(ctx context.Context, execID string) (Process, error) {
	page, err := Call[struct{ Process Process }](ctx, c, Request{Method: http.MethodGet, Path: ExecPath(execID) + "/log", Query: url.Values{"limit": {"4"}}})
	return page.Process, err
}

// Stop ends all that a command has started.
func (c Client) Stop(ctx context.Context, execID string) error {
	_, err := Call[Process](ctx, c, Request{Method: http.MethodDelete, Path: ExecPath(execID)})
	return err
}

// Log gives take what a command has written so far: its stdout, and then its stderr.
func (c Client) Log(ctx context.Context, execID string, offset int64, take func(Piece) error) error {
	for _, stream := range []string{"stdout", "stderr"} {
		for next, end := offset, int64(math.MaxInt64); next < end; {
			piece, err := Call[Piece](ctx, c, Request{Method: http.MethodGet, Path: ExecPath(execID) + "/log",
				Query: url.Values{"stream": {stream}, "offset": {fmt.Sprint(next)}, "limit": {"1048576"}}})
			if err != nil {
				return err
			}
			if piece.Next == piece.Offset {
				break
			}
			piece.follows(next)
			next, end, piece.Process = piece.Next, min(end, piece.Size), nil
			if err := take(piece); err != nil {
				return err
			}
		}
	}
	return nil
}

// Follow gives take each piece of a command's output once, also across a restart of
// the gateway, and returns its last state. A negative offset counts back from the end.
func (c Client) Follow(ctx context.Context, execID string, offset int64, take func(Piece) error) (Process, error) {
	offsets := map[string]int64{"stdout": offset, "stderr": offset}
	var away outage
	for {
		reply, err := c.Open(ctx, Request{Method: http.MethodGet, Path: ExecPath(execID) + "/stream",
			Query: url.Values{"stdout": {fmt.Sprint(offsets["stdout"])}, "stderr": {fmt.Sprint(offsets["stderr"])}}})
		if err == nil {
			var last Process
			if last, err = follow(reply, offsets, take); err == nil {
				return last, nil
			}
			away = outage{}
		}
		if !passing(err) || !away.outlast(ctx) {
			return Process{}, err
		}
	}
}

// follow reads one stream, which has the state at both its ends, and moves the offsets on.
func follow(reply Reply, offsets map[string]int64, take func(Piece) error) (last Process, _ error) {
	begun := false
	for piece, err := range Feed[Piece](reply) {
		if err != nil {
			return last, err
		}
		if piece.Process != nil {
			if last = *piece.Process; begun {
				break
			}
			begun = true
			continue
		}
		piece.follows(offsets[piece.Stream])
		offsets[piece.Stream] = piece.Next
		if err := take(piece); err != nil {
			return last, err
		}
	}
	return last, nil
}

// Input writes to a command's input, however long it takes to read that, and then perhaps closes it.
func (c Client) Input(ctx context.Context, execID string, data []byte, end bool) error {
	for away := (outage{}); ; {
		_, err := Call[struct{}](ctx, c, Request{Method: http.MethodPost, Path: ExecPath(execID) + "/input", Body: struct {
			Data []byte `json:"base64,omitempty"`
			End  bool   `json:"end"`
		}{data, end}})
		if taken, stalled := takenBeforeStall(err); stalled && taken <= len(data) {
			data = data[taken:]
		} else if !problem.Is(err, problem.Unavailable) || !away.outlast(ctx) { // after any other, some may have arrived
			return err
		}
	}
}

// takenBeforeStall reads the refusal that comes when a command has not read its input for a while.
func takenBeforeStall(err error) (taken int, stalled bool) {
	if !problem.Is(err, problem.BoxBusy) {
		return 0, false
	}
	_, count, _ := strings.Cut(err.Error(), "it has taken ")
	_, err = fmt.Sscan(count, &taken)
	return taken, err == nil && taken >= 0
}
