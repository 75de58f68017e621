package box

import (
	"errors"
	"fmt"
	"time"
)

// maxArchiving bounds the memory taken when many boxes expire together.
const maxArchiving = 8

// A Stop is the end of a box.
type Stop struct {
	At       time.Time     `json:"at"`
	Uptime   time.Duration `json:"uptime"`
	Reason   string        `json:"reason"`
	Archived bool          `json:"archived,omitempty"`
}

// Stop ends the box's processes and archives its files. If archiving fails the
// files stay where they are, and the sweeper tries again.
func (b *Box) Stop(reason string) error {
	if b.State() != Stopped {
		err := b.update(func(r *Record) error {
			if r.Stop == nil {
				r.Stop, r.Holds = &Stop{At: time.Now(), Uptime: b.fleet.clock.now(), Reason: reason}, nil
			}
			return nil
		})
		if err != nil {
			return err
		}
		b.log.Info("box stopped", "reason", reason)
		b.fleet.OnStop(b)
	}
	if err := b.finishStop(); err != nil {
		b.log.Error("the box's files are kept unarchived for now", "error", err)
	}
	return nil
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
	return errors.Join(b.fleet.checkOpen(), b.kill())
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
