package box

import (
	"time"

	"github.com/boxgate/boxgate/internal/problem"
)

// A Deadline is when a box stops, whether or not it is in use.
type Deadline struct {
	At    time.Duration `json:"at"`    // uptime
	After time.Duration `json:"after"` // how far off it was set
}

// deadlineIn returns nil for nil.
func (f *Fleet) deadlineIn(seconds *int) *Deadline {
	if seconds == nil {
		return nil
	}
	return Deadline{After: time.Duration(*seconds) * time.Second}.from(f.clock.now())
}

func (d Deadline) from(now time.Duration) *Deadline { return &Deadline{now + d.After, d.After} }

// SetDeadline has the box stop in that many seconds. With nil it has no deadline.
func (b *Box) SetDeadline(seconds *int) error {
	return b.edit(func(r *Record) error {
		r.Deadline = b.fleet.deadlineIn(seconds)
		return b.CheckNotTakenOver()
	})
}

// overdue reports whether the deadline has passed, and no person holds the box.
func (b *Box) overdue() bool {
	deadline := b.record.Load().Deadline
	return deadline != nil && deadline.At <= b.fleet.clock.now() && len(b.holds()) == 0
}

// meetDeadline leaves the rest of the stop to the sweeper's next round.
func (b *Box) meetDeadline() error {
	return b.markStopped("its deadline passed", func() error {
		if !b.overdue() {
			return problem.BoxBusy.New("It goes on.", "box %s was given more time, or taken over", b.ID())
		}
		return nil
	})
}
