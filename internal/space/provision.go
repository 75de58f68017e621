package space

import (
	"context"
	"errors"
	"fmt"

	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/tree"
)

func (f *Failure) Error() string { return f.Reason }

// errTested ends the provisioning of a trial, which the sweeper then removes as it would a failed one.
var errTested = &Failure{Reason: "it was only a test"}

// provisionLater leaves the space ready or failed, unless it is removed first.
func (y *Yard) provisionLater(s *space) {
	ctx, abort := context.WithCancel(y.life)
	s.mu.Lock()
	s.abort = abort
	s.mu.Unlock()
	y.begin(func() { // if the yard has closed, the next one fails the space
		defer abort()
		s.working.Lock()
		defer s.working.Unlock()
		if s.load().State != Provisioning {
			return
		}
		if err := y.provision(ctx, s); err != nil {
			if err := s.fail(y.failureOf(ctx, err)); err != nil {
				y.Log.Error("a space's failure was not recorded", "space", s.load().ID, "error", err)
			}
		}
	})
}

func (y *Yard) failureOf(ctx context.Context, err error) *Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	if y.life.Err() != nil {
		return &Failure{Reason: cutOff}
	}
	if ctx.Err() != nil {
		return &Failure{Reason: aborted}
	}
	return &Failure{Reason: problem.From(err, y.Log).Message}
}

func (y *Yard) provision(ctx context.Context, s *space) error {
	if err := y.clearEarlierAttempt(s); err != nil {
		return err
	}
	fill := y.prepare
	if s.load().Restores != "" {
		fill = y.unpack
	}
	if err := fill(ctx, s); err != nil {
		return err
	}
	if s.load().Trial != nil {
		return errTested
	}
	if _, err := y.startBox(s, s.load().FirstBox); err != nil {
		return err
	}
	return s.set(func(r *Record) { r.State, r.FirstBox = Ready, nil })
}

// settle decides about a space whose provisioning a stop has cut off. Once its box exists, an agent may be in it.
func (y *Yard) settle(s *space) error {
	if _, err := y.Fleet.Find(s.load().Team, s.load().BoxID); err == nil {
		return s.set(func(r *Record) { r.State, r.FirstBox = Ready, nil })
	}
	return s.fail(&Failure{Reason: cutOff})
}

// clearEarlierAttempt destroys the checkouts of a space that failed, as a removal would.
func (y *Yard) clearEarlierAttempt(s *space) error {
	if err := y.runArchiveScripts(s); err != nil {
		return err
	}
	return tree.Remove(y.spaceDir(s.load()))
}

// prepare makes every checkout before it runs any script, since one may need another's files.
func (y *Yard) prepare(ctx context.Context, s *space) (err error) {
	if err := y.makeSpaceDir(s.load()); err != nil {
		return err
	}
	w := &workshop{Yard: y, space: s.load(), job: preparing}
	defer func() { err = errors.Join(err, w.close()) }()
	for i, c := range w.space.Checkouts {
		snap, err := y.fetch(ctx, y.repoByID(c.RepoID))
		if err == nil {
			c.Start, err = w.checkOut(ctx, c, snap)
		}
		if err == nil {
			c.Origin, c.ClearedUp = snap.origin, false
			err = s.set(func(r *Record) { r.Checkouts[i] = c })
		}
		if err != nil {
			return errors.Join(err, w.recordUntested(ctx, c, err))
		}
	}
	if trial := w.space.Trial; trial != nil && trial.Kind == Archive {
		return nil
	}
	for _, c := range w.space.Checkouts {
		run, err := w.runScript(ctx, c, Setup)
		if err != nil {
			return err
		}
		if run.Status != Succeeded {
			return &Failure{fmt.Sprintf("the setup script of %s did not succeed: %s", c.Name, run.Reason), run.Output}
		}
	}
	return nil
}

// recordUntested gives a trial that has no checkout the failed run that its author is waiting for.
func (w *workshop) recordUntested(ctx context.Context, c Checkout, cause error) error {
	if w.space.Trial == nil {
		return nil
	}
	run := w.newRun(w.space.Trial.Kind)
	run.Status, run.Reason = RunFailed, w.failureOf(ctx, cause).Reason
	return w.repoByID(c.RepoID).history.keep(run)
}

// unpack gives a space the work that was kept of another. Its checkouts are not new, so no script runs.
func (y *Yard) unpack(ctx context.Context, s *space) error {
	record := s.load()
	y.mu.Lock()
	old, err := y.findKept(record.Team, record.Restores)
	y.mu.Unlock()
	if err != nil {
		return err
	}
	old.working.Lock()
	defer old.working.Unlock()
	if err := tree.Unpack(ctx, y.keptFile(old.load()), y.spaceDir(record), y.Fleet.Settings().Runtime.OwnerOf(record.ID)); err != nil {
		return err
	}
	return s.set(func(r *Record) {
		for i := range r.Checkouts {
			r.Checkouts[i].ClearedUp = false
		}
	})
}
