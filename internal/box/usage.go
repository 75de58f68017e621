package box

import (
	"sync/atomic"
	"time"
)

// A clock counts the time that gateways have run on this data. Leases and
// expiry go by it, so time while the gateway is down counts toward neither.
type clock struct {
	started time.Time
	before  time.Duration // the uptime of earlier runs
}

func (c clock) at(t time.Time) time.Duration { return c.before + t.Sub(c.started) }
func (c clock) now() time.Duration           { return c.before + time.Since(c.started) }

// when returns the time at which the clock will show uptime, if the gateway stays up.
func (c clock) when(uptime time.Duration) time.Time {
	return time.Now().Add(uptime - c.now()).UTC().Round(time.Second)
}

// A Purpose is what a box is being used for.
type Purpose int

// The purposes.
const (
	ForCommand Purpose = iota
	ForTraffic
	ForOperation
	purposes
)

var purposeNames = [purposes]string{"command", "traffic", "operation"}

// usage is written by every request, so it takes no lock.
type usage struct {
	users      [purposes]atomic.Int32
	lastUsed   atomic.Int64 // uptime
	lastUsedAt atomic.Int64 // Unix nanoseconds
	flowing    atomic.Bool
	lastFlow   atomic.Int64 // the uptime at which a stream last carried payload

	saved Activity // what the store has; the sweeper's alone
}

// Activity is the part of a box's state that may reach the disk a second late.
type Activity struct {
	LastUsed   time.Duration `json:"lastUsed"` // uptime
	LastUsedAt int64         `json:"lastUsedAt"`
	Frozen     bool          `json:"frozen,omitempty"`
	Ports      []int         `json:"ports,omitempty"`
	SpawnCheck bool          `json:"spawnCheck,omitempty"`
	Commanded  bool          `json:"commanded,omitempty"`
}

// A Lease keeps a box awake until it ends.
type Lease struct {
	box     *Box
	link    *link
	purpose Purpose
}

// Use wakes the box if need be, and keeps it awake until the lease ends.
func (b *Box) Use(purpose Purpose) (Lease, error) {
	// A user counts itself and then looks at the box; a freeze marks the box and
	// then counts the users. So at least one of them sees the other.
	b.users[purpose].Add(1)
	link := b.live.Load()
	if link.lost() {
		var err error
		if link, err = b.wake(); err != nil {
			b.users[purpose].Add(-1)
			return Lease{}, err
		}
	}
	return Lease{b, link, purpose}, nil
}

// End starts the box's idle time. It may be called again, and on the zero Lease.
func (l *Lease) End() {
	if l.box != nil {
		l.box.touch()
		l.box.users[l.purpose].Add(-1)
		l.box = nil
	}
}

// Wake counts as one use of the box.
func (b *Box) Wake() error {
	lease, err := b.Use(ForOperation)
	lease.End()
	return err
}

// Flow notes that an open stream is carrying payload, which wakes the box. It is
// called for every message, so it leaves reading the clock to the sweeper.
func (b *Box) Flow() error {
	if !b.flowing.Load() {
		b.flowing.Store(true)
	}
	if b.Awake() {
		return nil
	}
	return b.Wake()
}

// countFlow makes the payload since its last call a use of the box.
func (b *Box) countFlow() {
	if b.flowing.Load() {
		b.touch()
		b.lastFlow.Store(b.lastUsed.Load())
		b.flowing.Store(false)
	}
}

// Awake reports whether the box can answer without being woken.
func (b *Box) Awake() bool { return !b.live.Load().lost() }

func (b *Box) touch() {
	now := time.Now()
	b.lastUsed.Store(int64(b.fleet.clock.at(now)))
	b.lastUsedAt.Store(now.UnixNano())
}

func (b *Box) idleFor() time.Duration { return b.fleet.clock.now() - time.Duration(b.lastUsed.Load()) }

func (b *Box) inUse() (names []string) {
	for purpose := range purposes {
		if b.users[purpose].Load() > 0 {
			names = append(names, purposeNames[purpose])
		}
	}
	return names
}

// blockers names what keeps the box from freezing or expiring.
func (b *Box) blockers() []string {
	if len(b.holds()) > 0 {
		return append(b.inUse(), "takeover")
	}
	return b.inUse()
}

func (b *Box) awaitQuiet(deadline time.Time) {
	for len(b.inUse()) > 0 && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
}

func (b *Box) activity() Activity {
	return Activity{time.Duration(b.lastUsed.Load()), b.lastUsedAt.Load(), b.State() != Ready, b.knownPorts(), b.ChecksSpawns(), b.commanded.Load()}
}

func (b *Box) restoreActivity(a Activity) {
	b.saved = a
	b.ports.Store(&a.Ports)
	b.commanded.Store(a.Commanded)
	b.checksSpawns.Store(&a.SpawnCheck)
	b.lastUsed.Store(int64(a.LastUsed))
	b.lastUsedAt.Store(a.LastUsedAt)
}
