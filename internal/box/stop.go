package box

import (
	"fmt"
	"time"

	"github.com/boxgate/boxgate/internal/problem"
)

// maxArchiving bounds the memory taken when many boxes expire together.
const maxArchiving = 8

// A Stop is the end of a box.
type Stop struct {
	Uptime   time.Duration `json:"uptime"`
	Reason   string        `json:"reason"`
	Archived bool          `json:"archived,omitempty"`
}

// Stop ends the box's processes and archives its files, unless a person holds it.
// If archiving fails the files stay where they are, and the sweeper tries again.
func (b *Box) Stop(reason string) error {
	if err := b.markStopped(reason, b.CheckNotTakenOver); err != nil {
		return err
	}
	if err := b.finishStop(); err != nil {
		b.log.Error("the box's files are kept unarchived for now", "error", err)
	}
	return nil
}

// ForceStop stops the box whoever holds it, and fails unless its files are archived.
func (b *Box) ForceStop(reason string) error { return b.StopIf(reason, func() error { return nil }) }

// StopIf is ForceStop unless allowed, which is asked at the last moment, returns an error.
func (b *Box) StopIf(reason string, allowed func() error) error {
	if err := b.markStopped(reason, allowed); err != nil {
		return err
	}
	return b.finishStop()
}

// expire leaves the rest of the stop to the sweeper's next round.
func (b *Box) expire(after time.Duration) error {
	return b.markStopped(fmt.Sprintf("it was not used for %v", after), func() error { return b.checkIdle(after) })
}

// markStopped asks allowed at the last moment, when no takeover can come between.
func (b *Box) markStopped(reason string, allowed func() error) error {
	err := b.edit(func(r *Record) error {
		r.Stop, r.Holds = &Stop{Uptime: b.fleet.clock.now(), Reason: reason}, nil
		return allowed()
	})
	if problem.Is(err, problem.BoxStopped) {
		return nil
	}
	if err == nil {
		b.log.Info("box stopped", "reason", reason)
		for _, tell := range b.fleet.OnStop {
			tell(b)
		}
	}
	return err
}

// finishStop does what is left after a stop was recorded, by this gateway or by one that crashed.
func (b *Box) finishStop() error {
	_, err, _ := b.flights.Do("stop", func() (any, error) {
		if b.record.Load().Stop.Archived {
			return nil, nil
		}
		if err := b.powerOff(); err != nil {
			return nil, err
		}
		b.fleet.archiving <- struct{}{}
		defer func() { <-b.fleet.archiving }()
		if err := b.fleet.Settings().Runtime.Archive(b.fleet.life, b.ID()); err != nil {
			return nil, fmt.Errorf("archiving box %s: %w", b.ID(), err)
		}
		return nil, b.update(func(r *Record) error {
			stop := *r.Stop
			stop.Archived = true
			r.Stop = &stop
			return nil
		})
	})
	return err
}

func (b *Box) powerOff() error {
	b.power.Lock()
	defer b.power.Unlock()
	defer b.setState(Stopped)
	if b.left {
		return b.fleet.checkOpen()
	}
	return b.kill()
}

// forget removes every trace of the box. The record goes last, so that a crash leaves it to be done again.
func (b *Box) forget() error {
	if err := b.powerOff(); err != nil {
		return err
	}
	if err := b.fleet.Settings().Runtime.Destroy(b.ID()); err != nil {
		return err
	}
	if err := b.fleet.store.DeleteBox(b.ID()); err != nil {
		return err
	}
	b.fleet.boxes.Delete(b.ID())
	b.routing.Lock()
	defer b.routing.Unlock()
	b.replaceRoutes(nil)
	return nil
}
