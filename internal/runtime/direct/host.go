package direct

import (
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	gopsnet "github.com/shirou/gopsutil/v4/net"
	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"

	"github.com/boxgate/boxgate/internal/boxd"
)

const (
	// exitGrace is how long commands get to end by themselves when the daemon does.
	exitGrace = 2 * time.Second
	// pruneAt is how many commands may be remembered before those with no process left are forgotten.
	pruneAt = 256
)

// host is the [boxd.Host] of a daemon among the user's other processes. It knows its own by their
// sessions and their parents, and signals no other.
type host struct {
	mu       sync.Mutex       // guards all below
	sessions map[boxd.Tag]int // each command's; negative once its leader has ended
	spawned  int
	closed   bool
}

func (h *host) Spawn(p boxd.Program, stdio [3]*os.File) (int, <-chan syscall.WaitStatus, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return 0, nil, errors.New("the server is stopping")
	}
	if h.spawned++; h.spawned%pruneAt == 0 {
		h.prune()
	}
	started, err := os.StartProcess(p.Path, p.Args, &os.ProcAttr{
		Dir: p.Dir, Env: p.Env, Files: stdio[:], Sys: &syscall.SysProcAttr{Setsid: true, Setctty: p.Terminal},
	})
	if err != nil {
		return 0, nil, err
	}
	pid, exited := started.Pid, make(chan syscall.WaitStatus, 1)
	// Its number was free, so an earlier session with that has ended.
	maps.DeleteFunc(h.sessions, func(_ boxd.Tag, session int) bool { return session == -pid })
	h.sessions[p.Tag] = pid
	go func() {
		state, _ := started.Wait() // fails only for what is not a child
		h.mu.Lock()
		h.sessions[p.Tag] = -pid
		h.mu.Unlock()
		exited <- state.Sys().(syscall.WaitStatus)
	}()
	return pid, exited, nil
}

func (h *host) prune() {
	now := takeCensus()
	maps.DeleteFunc(h.sessions, func(_ boxd.Tag, session int) bool { return session < 0 && len(now.members(session)) == 0 })
}

// A census is the machine's processes at one moment.
type census struct {
	bySession, byParent map[int][]int
}

func takeCensus() census {
	c := census{map[int][]int{}, map[int][]int{}}
	pids, _ := process.Pids() // without them there is nothing to signal
	for _, pid := range pids {
		session, sessionErr := unix.Getsid(int(pid))
		if parent, err := (&process.Process{Pid: pid}).Ppid(); err == nil && sessionErr == nil { // else it has just ended
			c.bySession[session], c.byParent[int(parent)] = append(c.bySession[session], int(pid)), append(c.byParent[int(parent)], int(pid))
		}
	}
	return c
}

// members returns those of a session as [host.sessions] has it, and all that descends from them.
func (c census) members(session int) []int {
	if session < 0 {
		if session = -session; slices.Contains(c.bySession[session], session) {
			return nil // another's process has the number now
		}
	}
	members := slices.Clone(c.bySession[session])
	for i := 0; i < len(members); i++ {
		members = append(members, slices.DeleteFunc(slices.Clone(c.byParent[members[i]]), func(child int) bool { return slices.Contains(c.bySession[session], child) })...)
	}
	return slices.DeleteFunc(members, isZombie)
}

func isZombie(pid int) bool {
	status, _ := (&process.Process{Pid: int32(pid)}).Status()
	return slices.Contains(status, process.Zombie)
}

// processes returns those of one command, or with no tag, of all.
func (h *host) processes(tag boxd.Tag) (pids []int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := takeCensus()
	for own, session := range h.sessions {
		if tag == 0 || own == tag {
			pids = append(pids, now.members(session)...)
		}
	}
	return pids
}

func (h *host) SignalTree(_ int, tag boxd.Tag, signal syscall.Signal) bool {
	pids := h.processes(tag)
	// Stopped first, so that none can slip away by forking.
	for stopped, rounds := 0, 0; signal == syscall.SIGKILL && len(pids) > stopped && rounds < 100; rounds++ {
		signalAll(pids, syscall.SIGSTOP)
		stopped, pids = len(pids), slices.Compact(slices.Sorted(slices.Values(append(pids, h.processes(tag)...))))
	}
	signalAll(pids, signal)
	return len(pids) > 0
}

func signalAll(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // it may have ended
	}
}

// close ends every command.
func (h *host) close() {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	h.SignalTree(0, 0, syscall.SIGTERM)
	h.SignalTree(0, 0, syscall.SIGHUP) // which is what ends an interactive shell
	for deadline := time.Now().Add(exitGrace); h.SignalTree(0, 0, 0) && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	h.SignalTree(0, 0, syscall.SIGKILL)
}

func (h *host) Listening() (ports []int, err error) {
	for _, pid := range h.processes(0) {
		sockets, _ := gopsnet.ConnectionsPidWithoutUids("tcp", int32(pid)) // it may have ended
		for _, socket := range sockets {
			if socket.Status == "LISTEN" {
				ports = append(ports, int(socket.Laddr.Port))
			}
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports), nil
}

// The rest is for boxes that freeze, or that have a proxy.

func (*host) Sprint() func()                       { return func() {} }
func (*host) Suspend() error                       { return errors.ErrUnsupported }
func (*host) Resume() error                        { return errors.ErrUnsupported }
func (*host) Suspended() bool                      { return false }
func (*host) TagAt(int) boxd.Tag                   { return 0 }
func (*host) CPUTime([]int) (time.Duration, error) { return 0, errors.ErrUnsupported }
