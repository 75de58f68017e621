package space

import (
	"strings"
	"sync"
	"time"

	"github.com/boxgate/boxgate/internal/mask"
	"github.com/boxgate/boxgate/internal/runes"
)

const (
	keptOutput = 64 << 10
	// saveEvery is how much of its output a crash can cost a run.
	saveEvery = 2 * time.Second
)

// lastBytes is the end of what is written to it.
type lastBytes []byte

func (b *lastBytes) Write(p []byte) (int, error) {
	if *b = append(*b, p...); len(*b) > keptOutput {
		*b = runes.TrimStart((*b)[len(*b)-keptOutput:])
	}
	return len(p), nil
}

func (b lastBytes) String() string { return strings.ToValidUTF8(string(b), "?") }

// A recorder is the output of a run in progress.
type recorder struct {
	history *history
	masks   func() *mask.Set

	mu      sync.Mutex // guards all below
	run     Run
	stream  mask.Stream
	tail    lastBytes
	savedAt time.Time
	saveDue bool
}

func (r *recorder) Write(piece []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.run.Status != Running { // a process that the script has left behind
		return len(piece), nil
	}
	r.take(piece, mask.None)
	switch wait := saveEvery - time.Since(r.savedAt); {
	case r.saveDue || len(piece) == 0:
	case wait <= 0:
		r.save()
	default:
		r.saveDue = true
		time.AfterFunc(wait, r.saveLate)
	}
	r.history.show(r.run)
	return len(piece), nil
}

func (r *recorder) save() {
	r.savedAt, r.saveDue = time.Now(), false
	_ = r.history.keep(r.run) // the last write reports a store that fails
}

func (r *recorder) saveLate() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.run.Status == Running {
		r.save()
	}
}

func (r *recorder) take(piece []byte, leeway int) {
	_, _ = r.tail.Write(r.stream.Next(r.masks(), piece, leeway))
	r.run.Output, r.run.DurationMs = r.tail.String(), time.Since(r.run.StartedAt).Milliseconds()
}

func (r *recorder) finish(status Status, exitCode *int, reason string) (Run, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.take(nil, mask.All)
	r.run.Status, r.run.ExitCode, r.run.Reason = status, exitCode, r.masks().Hide(reason)
	return r.run, r.history.keep(r.run)
}
