package box

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

const (
	surveyTimeout = time.Second
	maxPorts      = 1024
	// cpuWindow is long enough that a job's pause for the disk does not look like its end.
	cpuWindow = 30 * time.Second
	// A job holds its box awake if it uses at least one part in busyShare of a core.
	busyShare = 20
)

// survey is what the gateway has learnt by looking into a box, which is not use of it.
type survey struct {
	ports        atomic.Pointer[[]int]
	reading      atomic.Pointer[cpuReading]
	commanded    atomic.Bool          // in a space: a command was running
	checksSpawns atomic.Pointer[bool] // nil unless the box has a daemon
}

// forgetSurvey is for a box whose processes are gone.
func (s *survey) forgetSurvey() {
	s.ports.Store(nil)
	s.commanded.Store(false)
	s.checksSpawns.Store(nil)
}

type cpuReading struct {
	at, cpu time.Duration // uptime, and the box's processor time by then
	busy    bool          // since the reading before
}

// look calls the daemon of a box that is awake. The caller holds b.power, so that it stays so.
func look[Out any](b *Box, op wire.Op[wire.None, Out]) (out Out, ok bool) {
	if b.link.lost() || b.State() != Ready {
		return out, false
	}
	ctx, cancel := context.WithTimeout(context.Background(), surveyTimeout)
	defer cancel()
	out, err := op.Call(ctx, b.link.session, wire.None{})
	return out, err == nil
}

// RefreshPorts brings the status's listening ports up to date, unless the box is frozen or changing.
func (b *Box) RefreshPorts() {
	if b.power.TryLock() {
		defer b.power.Unlock()
		b.notePorts()
	}
}

// Listens reports whether a port is open, or was when the box froze.
func (b *Box) Listens(port int) bool {
	b.RefreshPorts()
	return slices.Contains(b.knownPorts(), port)
}

func (b *Box) notePorts() {
	if ports, ok := look(b, wire.Listening); ok {
		b.ports.Store(new(ports[:min(len(ports), maxPorts)]))
	}
}

func (b *Box) knownPorts() []int {
	if ports := b.ports.Load(); ports != nil {
		return *ports
	}
	return nil
}

// idleChore returns the next step toward freezing a box that nobody is using:
// one reading of its processor time shortly before it is due, and one when it is.
func (b *Box) idleChore() func() error {
	idle, limit := b.idleFor(), b.idleFreeze()
	window, last := min(limit, cpuWindow), b.readingSinceUse()
	freeze := func() error { return b.freezeAfter(limit) }
	switch {
	case idle >= max(limit, b.fleet.Settings().BusyHold):
		return freeze
	case idle < limit-window:
	case last == nil:
		return func() error { b.readCPU(nil); return nil }
	case idle >= limit && b.fleet.clock.now()-last.at >= window/2:
		return func() error {
			if b.readCPU(last) {
				return nil
			}
			return freeze()
		}
	}
	return nil
}

func (b *Box) readingSinceUse() *cpuReading {
	if last := b.reading.Load(); last != nil && last.at >= time.Duration(b.lastUsed.Load()) {
		return last
	}
	return nil
}

func (b *Box) readCPU(last *cpuReading) (busy bool) {
	b.power.Lock()
	defer b.power.Unlock()
	cpu, ok := look(b, wire.JobTime)
	now := b.fleet.clock.now()
	switch {
	case last == nil:
	case ok:
		busy = cpu-last.cpu >= (now-last.at)/busyShare
	default:
		// A box too loaded to answer is not idle. One that is hung is held no longer than one that works.
		cpu, busy = last.cpu, true
	}
	b.reading.Store(&cpuReading{now, cpu, busy})
	return busy
}

// working reports whether a background job is what keeps the box awake.
func (b *Box) working() bool {
	last := b.readingSinceUse()
	return last != nil && last.busy
}
