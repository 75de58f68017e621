package space

import (
	"context"
	"io"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	keptRuns = 25
	// watchPause gathers a script's output, so that its tail is not sent again for each line.
	watchPause = 200 * time.Millisecond

	aborted = "the space was removed"
	cutOff  = "the gateway stopped before it had finished"
)

// A Status is how a run stands.
type Status string

// The statuses.
const (
	Running   Status = "running"
	Succeeded Status = "succeeded"
	RunFailed Status = "failed"
	TimedOut  Status = "timed_out"
)

// A Run is one run of a script.
type Run struct {
	ID         string    `json:"id"`
	Kind       Kind      `json:"kind" enum:"setup,archive"`
	Status     Status    `json:"status" enum:"running,succeeded,failed,timed_out"`
	ExitCode   *int      `json:"exitCode" doc:"Null unless the script has exited"`
	StartedAt  time.Time `json:"startedAt"`
	DurationMs int64     `json:"durationMs"`
	Output     string    `json:"output" doc:"The last 64 KiB, with secrets masked"`
	Reason     string    `json:"reason,omitempty" doc:"Why it has not succeeded"`
	SpaceID    string    `json:"spaceId"`
	SpaceName  string    `json:"spaceName"`
	Test       bool      `json:"test,omitempty"`
}

// A history is the latest runs of one repo.
type history struct {
	store  Store
	repoID string

	mu      sync.Mutex // guards all below; held across the disk write
	runs    []Run      // newest first
	changed chan struct{}
}

// show has watchers see a run as it is now.
func (h *history) show(run Run) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.place(run)
}

// keep is show, and also stores the run.
func (h *history) keep(run Run) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.place(run)
	var dropped []Run
	for i := len(h.runs) - 1; i >= keptRuns; i-- {
		if old := h.runs[i]; old.Status != Running {
			dropped, h.runs = append(dropped, old), slices.Delete(h.runs, i, i+1)
		}
	}
	return h.store.PutRun(h.repoID, run, dropped)
}

func (h *history) place(run Run) {
	if i := slices.IndexFunc(h.runs, func(other Run) bool { return other.ID == run.ID }); i >= 0 {
		h.runs[i] = run
	} else {
		h.runs = slices.Insert(h.runs, 0, run)
	}
	close(h.changed)
	h.changed = make(chan struct{})
}

func (h *history) failUnfinished(end func(runID string)) error {
	for _, run := range slices.Clone(h.runs) {
		if run.Status == Running {
			end(run.ID)
			run.Status, run.Reason = RunFailed, cutOff
			if err := h.keep(run); err != nil {
				return err
			}
		}
	}
	return nil
}

// list returns the runs, and a channel that is closed when one changes.
func (h *history) list() ([]Run, <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return append([]Run{}, h.runs[:min(len(h.runs), keptRuns)]...), h.changed
}

// Runs returns a repo's latest, newest first.
func (y *Yard) Runs(r *Repo) []Run {
	if live := y.repoByID(r.ID); live != nil {
		runs, _ := live.history.list()
		return runs
	}
	return []Run{}
}

// WatchRuns yields a repo's runs, oldest first, and then each again whenever it has changed.
func (y *Yard) WatchRuns(ctx context.Context, r *Repo) *box.Feed[Run] {
	var seen, unsent []Run
	live := y.repoByID(r.ID)
	return &box.Feed[Run]{Close: func() {}, Next: func() (next Run, _ error) {
		for len(unsent) == 0 {
			if live == nil {
				return next, io.EOF
			}
			runs, changed := live.history.list()
			unsent = slices.DeleteFunc(slices.Clone(runs), func(run Run) bool {
				return slices.ContainsFunc(seen, func(old Run) bool { return reflect.DeepEqual(old, run) })
			})
			if seen = runs; len(unsent) > 0 {
				break
			}
			select {
			case <-changed:
				time.Sleep(watchPause)
			case <-ctx.Done():
				return next, io.EOF
			case <-y.life.Done():
				return next, errClosing
			}
		}
		next, unsent = unsent[len(unsent)-1], unsent[:len(unsent)-1]
		return next, nil
	}}
}

var errClosing = problem.Unavailable.New("Try again when it is back.", "the gateway is shutting down")
