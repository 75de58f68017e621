package space

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/tree"
)

// Remove destroys a space now, unless a person holds its box. The record says whether work was kept.
func (y *Yard) Remove(team, id, reason string) (*Record, error) {
	s, err := y.find(team, id)
	if err != nil {
		return nil, err
	}
	done := make(chan error, 1)
	if !y.begin(func() { done <- y.remove(s, reason, (*box.Box).CheckNotTakenOver) }) {
		return nil, errClosing
	}
	err = <-done
	return s.load(), err
}

// remove can be repeated, and goes on where a crash has left it. allowed is asked about the space's box at the last moment.
func (y *Yard) remove(s *space, reason string, allowed func(*box.Box) error) error {
	s.mu.Lock()
	abort := s.abort
	s.mu.Unlock()
	if s.load().State == Provisioning {
		if err := s.set(func(r *Record) { r.Ending = reason }); err != nil { // so that it goes whatever comes of that
			return err
		}
		abort()
	}
	s.working.Lock()
	defer s.working.Unlock()
	if s.load().State != Removed {
		if err := y.condemn(s, reason, allowed); err != nil {
			return err
		}
		if err := y.salvage(s); err != nil {
			return err
		}
	}
	if err := tree.Remove(y.spaceDir(s.load())); err != nil {
		return err
	}
	if s.load().Kept == nil {
		return y.forget(s)
	}
	return s.set(func(r *Record) { r.Ending = "" })
}

func (y *Yard) condemn(s *space, reason string, allowed func(*box.Box) error) error {
	if b, err := y.Fleet.Find(s.load().Team, s.load().BoxID); err == nil {
		if err := b.StopIf("its space was removed: "+reason, func() error { return allowed(b) }); err != nil {
			return err
		}
	}
	return s.set(func(r *Record) { r.State, r.Ending = Removing, reason })
}

// salvage keeps the work that is nowhere else, and then runs the archive scripts, which may delete anything. After it the checkouts can go.
func (y *Yard) salvage(s *space) error {
	if err := y.keepUnpushed(s); err != nil {
		return err
	}
	if err := y.runArchiveScripts(s); err != nil {
		return err
	}
	return s.set(func(r *Record) { r.State, r.Failure = Removed, nil })
}

func (y *Yard) keepUnpushed(s *space) error {
	record := s.load()
	if !record.Entered {
		return nil
	}
	w := &workshop{Yard: y, space: record, job: inspecting}
	pushed := w.allPushed(y.life)
	var kept *Kept
	err := w.close()
	if _, missing := os.Stat(y.spaceDir(record)); err == nil && !pushed && missing == nil {
		kept, err = y.pack(record)
	}
	if err != nil {
		return err
	}
	return s.set(func(r *Record) { r.Kept, r.Entered = kept, false })
}

func (y *Yard) runArchiveScripts(s *space) error {
	w := &workshop{Yard: y, space: s.load(), job: archiving}
	err := w.archive(s)
	return errors.Join(err, w.close())
}

// archive runs the script of each checkout that exists. One that the gateway's stop cuts off runs again.
func (w *workshop) archive(s *space) error {
	for i, c := range w.space.Checkouts {
		if c.Start == "" || c.ClearedUp {
			continue
		}
		if _, err := w.runScript(w.life, c, Archive); err != nil {
			return err
		}
		if w.life.Err() != nil {
			return errClosing
		}
		if err := s.set(func(r *Record) { r.Checkouts[i].ClearedUp = true }); err != nil {
			return err
		}
	}
	return nil
}

func (y *Yard) pack(record *Record) (*Kept, error) {
	file := y.keptFile(record)
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return nil, err
	}
	if err := tree.Pack(y.life, y.spaceDir(record), file); err != nil {
		y.Log.Error("a space's unpushed work could not be packed", "space", record.ID, "error", err)
		return nil, problem.Conflict.New("It is tried again each minute. The gateway's log has the cause, such as a full disk.",
			"space %s stays for now, since its unpushed work could not be packed", record.ID)
	}
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	return &Kept{record.Ending, time.Now().UTC(), info.Size()}, nil
}

// findKept's caller holds y.mu.
func (y *Yard) findKept(team, id string) (*space, error) {
	if s := y.spaces[id]; s != nil && s.load().Team == team && s.load().State == Removed && s.load().Kept != nil {
		return s, nil
	}
	return nil, problem.NotFound.New("GET /v1/spaces?state=removed lists the work that is kept.", "no work is kept of a space %.40q", id)
}

// DeleteKept deletes the work that was kept of a removed space, for good.
func (y *Yard) DeleteKept(team, id string) error {
	y.mu.Lock()
	s, err := y.findKept(team, id)
	y.mu.Unlock()
	if err != nil {
		return err
	}
	s.working.Lock()
	defer s.working.Unlock()
	if err := cmp.Or(os.RemoveAll(y.keptFile(s.load())), tree.Remove(y.spaceDir(s.load()))); err != nil {
		return err
	}
	return y.forget(s)
}
