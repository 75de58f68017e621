package space

import (
	"fmt"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	sweepEvery = 500 * time.Millisecond
	retryAfter = time.Minute
	// maxRemoving bounds the scripts that run when many spaces are due together.
	maxRemoving = 8
)

// sweep removes the spaces that are due, and the mirrors that nothing needs, until the yard closes.
func (y *Yard) sweep() {
	slots := make(chan struct{}, maxRemoving)
	for ticks := time.Tick(sweepEvery); ; {
		for _, s := range y.allSpaces() {
			if reason := y.whyDue(s.load()); reason != "" && s.tending.CompareAndSwap(false, true) {
				y.begin(func() { y.tend(s, slots) })
			}
		}
		if err := y.collectRepos(); err != nil {
			y.Log.Error("a removed repo's mirror stays for now", "error", err)
			y.pause(retryAfter)
		}
		select {
		case <-ticks:
		case <-y.life.Done():
			return
		}
	}
}

func (y *Yard) pause(length time.Duration) {
	select {
	case <-time.After(length):
	case <-y.life.Done():
	}
}

// whyDue returns why a space is to be removed, or "".
func (y *Yard) whyDue(r *Record) string {
	lastUsed, after := r.LastUsed, y.settings.Load().CleanAfter
	if b, err := y.Fleet.Find(r.Team, r.BoxID); err == nil {
		lastUsed = max(lastUsed, b.LastUsed())
	}
	switch {
	case r.State == Provisioning:
		return ""
	case r.Ending != "" || r.State == Removed:
		return r.Ending
	case r.Trial != nil:
		return errTested.Reason
	case y.Fleet.Uptime()-lastUsed >= after:
		return fmt.Sprintf("it was not used for %v", after)
	}
	return ""
}

func (y *Yard) tend(s *space, slots chan struct{}) {
	defer s.tending.Store(false)
	slots <- struct{}{}
	var err error
	if reason := y.whyDue(s.load()); reason != "" && y.life.Err() == nil {
		err = y.remove(s, reason, func(b *box.Box) error { return y.checkLeft(s, b) })
	}
	<-slots
	if err != nil && !problem.Is(err, problem.BoxBusy) && !problem.Is(err, problem.NotFound) && y.life.Err() == nil {
		y.Log.Error("a space could not be removed; trying again in a minute", "space", s.load().ID, "error", err)
		y.pause(retryAfter)
	}
}

// checkLeft returns an error if a space has just been used again, and while a command runs in its box, a person holds that, or a card waits.
func (y *Yard) checkLeft(s *space, b *box.Box) error {
	if y.whyDue(s.load()) == "" || y.Desk.Waiting(b) != nil || y.Desk.WaitingTakeover(b) != nil || b.Busy() {
		return problem.BoxBusy.New("", "box %s is in use", b.ID())
	}
	return nil
}
