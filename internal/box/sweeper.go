package box

import (
	"cmp"
	"reflect"
	"time"

	"github.com/boxgate/boxgate/internal/problem"
)

const (
	sweepEvery = 250 * time.Millisecond
	saveEvery  = time.Second
	// clockEvery is how much uptime a crash can forget, in the boxes' favour.
	clockEvery = time.Minute
	retryAfter = time.Minute
)

// sweep does what the passing of time asks for, until the fleet closes.
func (f *Fleet) sweep() {
	sweeps, saves, clocks := time.Tick(sweepEvery), time.Tick(saveEvery), time.Tick(clockEvery)
	for {
		select {
		case <-sweeps:
			for b := range f.All() {
				b.countFlow()
				if chore := b.dueChore(); chore != nil {
					f.tend(b, chore)
				}
			}
		case <-saves:
			f.saveActivity(false)
		case <-clocks:
			f.saveActivity(true)
		case <-f.life.Done():
			return
		}
	}
}

// dueChore returns what is to be done for the box now, if anything.
func (b *Box) dueChore() func() error {
	settings, stop := b.fleet.Settings(), b.record.Load().Stop
	switch {
	case b.record.Load().Job != "": // whoever made it ends it
	case stop != nil && !stop.Archived:
		return b.finishStop
	case stop != nil:
		if b.fleet.clock.now()-stop.Uptime >= settings.KeepArchive {
			return b.forget
		}
	case b.overdue():
		return b.meetDeadline
	case len(b.blockers()) > 0:
	case b.idleFor() >= settings.ExpireAfter:
		return func() error { return b.expire(settings.ExpireAfter) }
	case b.State() == Ready:
		return b.idleChore()
	}
	return nil
}

func (b *Box) idleFreeze() time.Duration {
	return cmp.Or(b.record.Load().IdleFreeze, b.fleet.Settings().IdleFreeze)
}

// tend runs a chore unless the box has one running, so that a slow box delays no other.
func (f *Fleet) tend(b *Box, chore func() error) {
	if !b.tending.CompareAndSwap(false, true) {
		return
	}
	f.chores.Go(func() {
		defer b.tending.Store(false)
		err := chore()
		if err == nil || problem.Is(err, problem.BoxBusy) || problem.Is(err, problem.BoxStopped) || f.life.Err() != nil {
			return
		}
		b.log.Error("looking after the box failed; trying again in a minute", "error", err)
		select {
		case <-time.After(retryAfter):
		case <-f.life.Done():
		}
	})
}

// saveActivity stores what has changed, in one write.
func (f *Fleet) saveActivity(evenIfUnchanged bool) {
	changed, boxes := map[string]Activity{}, []*Box(nil)
	for b := range f.All() {
		if activity := b.activity(); !reflect.DeepEqual(activity, b.saved) && b.State() != Starting {
			changed[b.ID()], boxes = activity, append(boxes, b)
		}
	}
	if len(changed) == 0 && !evenIfUnchanged {
		return
	}
	if err := f.store.PutActivity(changed, f.clock.now()); err != nil {
		f.log.Error("the boxes' last-use times were not saved", "error", err)
		return
	}
	for _, b := range boxes {
		b.saved = changed[b.ID()]
	}
}
