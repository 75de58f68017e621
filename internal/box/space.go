package box

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

// This file is what a space needs of its boxes.

// A Job is what the gateway has made a box of its own for. No caller can find or list such a box.
type Job string

// Furnishing is what a box has of the host's in place of files of its own. The runtime deletes none of it.
type Furnishing struct {
	Owner      string // what all the boxes that share the files have in common
	Work, Home string // Home may be empty
	Views      []View
}

// A View is a directory that a box sees read-only.
type View struct {
	Source, Target string
	// AsOwner lets the box read what only the directory's owner may.
	AsOwner bool
}

// Space returns the id of the space that the box is in, or "".
func (b *Box) Space() string { return b.record.Load().Space }

// In returns the draft of the same box in a space, whose files it has in place of any others.
func (d Draft) In(spaceID, name string) *Draft {
	d.record.Space, d.record.Name = spaceID, cmp.Or(d.record.Name, name)
	return &d
}

type storedDraft struct {
	Record      Record `json:"record"`
	DeadlineSec *int   `json:"deadlineSec,omitempty"`
}

// MarshalJSON lets a draft wait on disk until its space is ready.
func (d *Draft) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedDraft{d.record, d.deadlineSec})
}

// UnmarshalJSON undoes MarshalJSON.
func (d *Draft) UnmarshalJSON(data []byte) error {
	var stored storedDraft
	err := json.Unmarshal(data, &stored)
	d.record, d.deadlineSec = stored.Record, stored.DeadlineSec
	return err
}

// CreateFor starts a box of the gateway's own in a space. It must be discarded.
func (f *Fleet) CreateFor(team, spaceID string, job Job) (*Box, error) {
	draft, err := f.Draft(team, Request{})
	if err != nil {
		return nil, err
	}
	draft.record.Space, draft.record.Job = spaceID, job
	return f.Create(draft)
}

// Discard ends a box of the gateway's own, and leaves no trace of it.
func (b *Box) Discard() error {
	if err := b.markStopped("its job is over", func() error { return nil }); err != nil {
		return err
	}
	return b.forget()
}

// Uptime is the clock of leases and expiry, which stands while no gateway runs.
func (f *Fleet) Uptime() time.Duration { return f.clock.now() }

// LastUsed returns the uptime of the box's last use.
func (b *Box) LastUsed() time.Duration { return time.Duration(b.lastUsed.Load()) }

// Busy reports whether the box is in use or held, or has a command running, frozen or not. Looking is not use.
func (b *Box) Busy() bool {
	if len(b.awakeFor()) > 0 || !b.power.TryLock() {
		return true
	}
	defer b.power.Unlock()
	b.noteCommands()
	return b.commanded.Load()
}

// noteCommands's caller holds b.power. A box that does not answer counts as running one.
func (b *Box) noteCommands() {
	if b.Space() == "" || b.State() != Ready {
		return
	}
	all, answered := look(b, wire.Processes)
	commands := b.record.Load().commands()
	b.commanded.Store(!answered || slices.ContainsFunc(all, func(p wire.Process) bool {
		_, supervised := commands[p.ID]
		return p.Running && !supervised && p.ID != wire.DesktopID && !strings.HasPrefix(p.ID, MCPExecPrefix)
	}))
}

// Stream runs a command to its end, and writes its outputs as they come. If ctx ends first, so does all that it has started.
func (b *Box) Stream(ctx context.Context, c Command, output io.Writer) (Outcome, error) {
	c.Background, c.MergeOutput = true, true
	started, err := b.Exec(ctx, c)
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := b.copyOutput(ctx, started.ExecID, output)
	if err != nil {
		killed, _ := b.Signal(context.WithoutCancel(ctx), started.ExecID, "SIGKILL") // the box may be what has failed
		outcome.Denials = killed.Denials
	}
	return outcome, err
}

func (b *Box) copyOutput(ctx context.Context, execID string, output io.Writer) (outcome Outcome, _ error) {
	feed, err := b.Follow(ctx, execID, 0, 0)
	if err != nil {
		return outcome, err
	}
	defer feed.Close()
	for {
		piece, err := feed.Next()
		if errors.Is(err, io.EOF) {
			return outcome, nil
		} else if err != nil {
			return Outcome{}, err
		}
		if piece.Process != nil {
			outcome = piece.Process.Outcome
		}
		data, _ := piece.Decode() // it was encoded just now
		if _, err := output.Write(data); err != nil {
			return Outcome{}, err
		}
	}
}
