package direct

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	gopsnet "github.com/shirou/gopsutil/v4/net"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/boxgate/boxgate/internal/boxd"
)

const (
	// exitGrace is how long commands get to end by themselves when the daemon does.
	exitGrace = 2 * time.Second
	// markName is a variable that a command's processes pass on, also through new sessions and lost parents. Only Linux shows it.
	markName = "BOXGATE_COMMAND"
)

// host is the [boxd.Host] of a daemon among the user's other processes. It knows its own by their
// sessions, their parents and their marks, and signals no other.
type host struct {
	id       string
	pruneDue atomic.Bool

	mu       sync.Mutex       // guards all below
	sessions map[boxd.Tag]int // each command's; negative once its leader has ended
	closed   bool
}

func newHost(id string) *host { return &host{id: id, sessions: map[boxd.Tag]int{}} }

// mark returns the entry in the environment of a command's processes. With no tag, it is how that of every command begins.
func (h *host) mark(tag boxd.Tag) string {
	if tag == 0 {
		return markName + "=" + h.id + "."
	}
	return fmt.Sprint(h.mark(0), tag, ".")
}

func (h *host) Spawn(p boxd.Program, stdio [3]*os.File) (int, <-chan syscall.WaitStatus, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return 0, nil, errors.New("the server is stopping")
	}
	started, err := os.StartProcess(p.Path, p.Args, &os.ProcAttr{
		Dir: p.Dir, Env: append(p.Env, h.mark(p.Tag)), Files: stdio[:], Sys: &syscall.SysProcAttr{Setsid: true, Setctty: p.Terminal},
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
		if h.pruneDue.CompareAndSwap(false, true) {
			time.AfterFunc(time.Second, h.prune)
		}
	}()
	return pid, exited, nil
}

// prune forgets the sessions that have no process left, before another's can get their numbers.
func (h *host) prune() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pruneDue.Store(false)
	now := takeCensus()
	maps.DeleteFunc(h.sessions, func(_ boxd.Tag, session int) bool { return session < 0 && len(now.members(session)) == 0 })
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
	for _, pid := range slices.Concat(slices.Collect(maps.Values(now.bySession))...) {
		env, _ := (&process.Process{Pid: int32(pid)}).Environ() // that of another user's cannot be read
		if pid != os.Getpid() && slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, h.mark(tag)) }) {
			pids = append(pids, pid)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(pids)))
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
