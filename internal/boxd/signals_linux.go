package boxd

import (
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// settleTimeout bounds the chase after processes that fork as they are signalled.
const settleTimeout = 2 * time.Second

// suspension freezes a box with signals.
type suspension struct {
	spawning sync.RWMutex // read-locked by each spawn, and locked from Suspend to Resume

	mu        sync.Mutex // guards all below
	suspended bool
	stopped   []int // parents first
}

// Suspend stops parents before their children, so that no shell sees its job
// stop. It leaves alone what was stopped already, and so does Resume.
func (s *suspension) Suspend() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.suspended {
		s.spawning.Lock()
		s.suspended = true
	}
	stopped, err := stopAll(func(procfs.ProcStat) bool { return true })
	s.stopped = append(s.stopped, stopped...)
	return err
}

func (s *suspension) Resume() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, pid := range slices.Backward(s.stopped) {
		_ = syscall.Kill(pid, syscall.SIGCONT) // it may have been killed meanwhile
	}
	if s.suspended {
		s.spawning.Unlock()
	}
	s.suspended, s.stopped = false, nil
	return nil
}

func (s *suspension) Suspended() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.suspended
}

// SignalTree takes in the processes that have the command's tag, the session that
// pid leads, and all that descends from its members.
func (*namespaceHost) SignalTree(pid int, tag Tag, signal syscall.Signal) bool {
	members, inTree := map[int]bool{}, inTrees(pid)
	note := func(p procfs.ProcStat) bool {
		if inTree(p) || tagOf(p.PID).command() == tag.command() {
			members[p.PID] = true
		}
		return members[p.PID]
	}
	if signal == syscall.SIGKILL {
		_, _ = stopAll(note) // so that none can slip away by forking
	} else {
		all, _ := parentsFirst()
		for _, p := range all {
			note(p)
		}
	}
	for member := range members {
		_ = syscall.Kill(member, signal)
	}
	return len(members) > 0
}

// inTrees returns a test for the members of the leaders' sessions and their
// descendants. It must be shown parents before their children.
func inTrees(leaders ...int) func(procfs.ProcStat) bool {
	members := map[int]bool{}
	return func(p procfs.ProcStat) bool {
		members[p.PID] = members[p.PID] || members[p.PPID] || slices.Contains(leaders, p.Session)
		return members[p.PID]
	}
}

// stopAll sends SIGSTOP to the chosen processes until none of them runs, and
// returns those that it stopped. It offers parents before their children.
func stopAll(chosen func(procfs.ProcStat) bool) ([]int, error) {
	var stopped []int
	signalled := map[int]bool{}
	for deadline := time.Now().Add(settleTimeout); ; time.Sleep(100 * time.Microsecond) {
		processes, err := parentsFirst()
		if err != nil {
			return stopped, err
		}
		settled := true
		for _, p := range processes {
			if !chosen(p) || p.State == "T" || p.State == "t" || p.State == "Z" && p.NumThreads <= 1 {
				continue
			}
			// A process in an uninterruptible wait stops when that ends.
			settled = settled && signalled[p.PID] && p.State != "R" && p.State != "S"
			if syscall.Kill(p.PID, syscall.SIGSTOP) == nil && !signalled[p.PID] {
				signalled[p.PID] = true
				stopped = append(stopped, p.PID)
			}
		}
		if settled || time.Now().After(deadline) {
			return stopped, nil
		}
	}
}

// parentsFirst lists the box's processes other than boxd.
func parentsFirst() ([]procfs.ProcStat, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	children := map[int][]procfs.ProcStat{}
	for _, p := range all {
		if stat, err := p.Stat(); err == nil { // else it has just ended
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	ordered := children[1]
	for i := 0; i < len(ordered); i++ {
		ordered = append(ordered, children[ordered[i].PID]...)
	}
	return ordered, nil
}
