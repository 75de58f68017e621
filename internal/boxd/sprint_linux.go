package boxd

import (
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

const (
	// A sprint's threads count toward the box's processes, which leave boxd little room.
	maxSprintProcs  = 16
	sprintGCPercent = 400
	// coolDown spares a run of searches the cost of giving memory back after each.
	coolDown = time.Second
)

// A sprinter lifts the limits that keep boxd small, for as long as any work needs that.
type sprinter struct {
	mu      sync.Mutex // guards all below
	running int
	resting int // GOMAXPROCS
}

func (s *sprinter) Sprint() (end func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running++; s.running == 1 {
		s.resting = runtime.GOMAXPROCS(min(runtime.NumCPU(), maxSprintProcs))
		debug.SetGCPercent(sprintGCPercent)
	}
	return func() { time.AfterFunc(coolDown, s.rest) }
}

func (s *sprinter) rest() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running--; s.running == 0 {
		runtime.GOMAXPROCS(s.resting)
		debug.SetGCPercent(gcPercent)
		debug.FreeOSMemory()
	}
}
