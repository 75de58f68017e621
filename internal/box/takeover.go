package box

import (
	"slices"
	"time"

	"github.com/boxgate/boxgate/internal/problem"
)

const (
	// holdLease is how long a hold outlasts its holder's last sign of life.
	holdLease = 30 * time.Minute
	// cardLease is how long the hold of an open card outlasts its connection.
	cardLease = 30 * time.Second
	// renewEvery spares the disk a write for each sign of life.
	renewEvery = 10 * time.Second
	lockRetry  = 10 * time.Second
)

// A Hold is one person's claim on a box. A box with any is taken over.
type Hold struct {
	Holder string        `json:"holder"` // a token's id, or a card's
	ByCard bool          `json:"byCard,omitempty"`
	Name   string        `json:"name"`
	Since  time.Time     `json:"since"`
	Until  time.Duration `json:"until"` // uptime
}

// holds returns those whose lease has not run out. That of a card ends with the card, which so needs no write.
func (b *Box) holds() (current []Hold) {
	for _, hold := range b.record.Load().Holds {
		if hold.Until > b.fleet.clock.now() && (!hold.ByCard || hold.Holder == b.card.Load().ID) {
			current = append(current, hold)
		}
	}
	return current
}

func indexOfHold(holds []Hold, holder string) int {
	return slices.IndexFunc(holds, func(h Hold) bool { return h.Holder == holder })
}

// CheckNotTakenOver returns the error for changing a box that a person holds.
func (b *Box) CheckNotTakenOver() error {
	holds := b.holds()
	if len(holds) == 0 {
		return nil
	}
	err := problem.BoxTakenOver.New(
		"Wait until it is handed back. Nothing is broken, so do not restart anything; reading still works.",
		"%s has taken over box %s", holds[0].Name, b.ID())
	err.RetryAfter = lockRetry
	return err
}

// HeldBy reports whether holder has a hold on the box.
func (b *Box) HeldBy(holder string) bool { return indexOfHold(b.holds(), holder) >= 0 }

// TakeOver wakes the box and gives holder a hold on it.
func (b *Box) TakeOver(holder, name string) error { return b.hold(Hold{Holder: holder, Name: name}) }

// HoldForCard takes or renews the short hold of those who have a card's screen open.
func (b *Box) HoldForCard(id, name string) error {
	holds := b.holds()
	if i := indexOfHold(holds, id); i >= 0 && holds[i].Until-b.fleet.clock.now() > cardLease-time.Second { // another page has just renewed it
		return nil
	}
	return b.hold(Hold{Holder: id, Name: name, ByCard: true})
}

func (b *Box) hold(h Hold) error {
	lease, err := b.Use(ForOperation)
	if err != nil {
		return err
	}
	defer lease.End()
	return b.edit(func(r *Record) error {
		r.Holds, h.Since = b.holds(), time.Now()
		if indexOfHold(r.Holds, h.Holder) < 0 {
			r.Holds = append(r.Holds, h)
		}
		b.extend(r, h.Holder)
		return nil
	})
}

// SignOfLife extends holder's hold, if there is one.
func (b *Box) SignOfLife(holder string) error {
	holds := b.holds()
	i := indexOfHold(holds, holder)
	if i < 0 {
		return nil
	}
	b.touch()
	if holds[i].Until-b.fleet.clock.now() > holdLease-renewEvery {
		return nil
	}
	return b.update(func(r *Record) error { b.extend(r, holder); return nil })
}

func (b *Box) extend(r *Record, holder string) {
	if i := indexOfHold(r.Holds, holder); i >= 0 {
		lease := holdLease
		if r.Holds[i].ByCard {
			lease = cardLease
		}
		r.Holds[i].Until = b.fleet.clock.now() + lease
	}
}

// HandBack ends holder's hold, or with all set, everyone's.
func (b *Box) HandBack(holder string, all bool) error {
	return b.edit(func(r *Record) error {
		r.Holds = b.holds()
		if len(r.Holds) > 0 && !all && indexOfHold(r.Holds, holder) < 0 {
			return problem.Forbidden.New("Ask them, or an admin, to hand it back.", "box %s is held by %s", r.ID, r.Holds[0].Name)
		}
		if len(r.Holds) > 0 && r.Deadline != nil { // the agent, which had to wait, gets its time again
			r.Deadline = r.Deadline.from(b.fleet.clock.now())
		}
		r.Holds = slices.DeleteFunc(r.Holds, func(h Hold) bool { return all || h.Holder == holder })
		b.touch()
		return nil
	})
}
