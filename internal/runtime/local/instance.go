package local

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/boxgate/boxgate/internal/box"
)

const (
	identityName = "instance.json"
	logName      = "boxd.log"
	killTimeout  = 30 * time.Second
)

// An identity tells a box's first process from any other that has had its
// number. It needs no sync: a crash of the machine ends the process too.
type identity struct {
	BootID    string     `json:"bootId"`
	PID       int        `json:"pid"`
	StartTime uint64     `json:"startTime"`
	Cgroup    cgroup     `json:"cgroup,omitempty"`
	InForce   box.Limits `json:"limits"`
}

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

// An instance follows a box's first process. When that ends, the kernel ends all the others.
type instance struct {
	identity
	dir    string
	pidfd  *os.File
	exited chan struct{}
}

// Adopt implements [box.Runtime].
func (r *Runtime) Adopt(id string) box.Instance {
	var saved identity
	content, err := os.ReadFile(filepath.Join(r.boxDir(id), identityName))
	if err != nil || json.Unmarshal(content, &saved) != nil || saved.BootID != bootID() {
		return nil
	}
	inst, err := open(r.boxDir(id), saved.PID, saved.Cgroup, saved.InForce)
	if err == nil && inst.identity == saved {
		inst.InForce = saved.Cgroup.restore(saved.InForce)
		go inst.watch()
		return inst
	}
	if err == nil {
		inst.Release()
	}
	_ = saved.Cgroup.remove() // the next start of the box would report it
	return nil
}

func track(dir string, pid int, group cgroup, limits box.Limits) (*instance, error) {
	inst, err := open(dir, pid, group, limits)
	if err == nil {
		go inst.watch()
	}
	return inst, err
}

// open pins the process before it reads who that is, so the two cannot differ.
func open(dir string, pid int, group cgroup, limits box.Limits) (*instance, error) {
	fd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("pidfd_open", err)
	}
	inst := &instance{dir: dir, pidfd: os.NewFile(uintptr(fd), "pidfd"), exited: make(chan struct{})}
	var stat procfs.ProcStat
	proc, err := procfs.NewProc(pid)
	if err == nil {
		stat, err = proc.Stat()
	}
	if err != nil {
		inst.Release()
		return nil, err
	}
	inst.identity = identity{BootID: bootID(), PID: pid, StartTime: stat.Starttime, Cgroup: group, InForce: limits}
	return inst, nil
}

func (i *instance) save() error {
	content, err := json.Marshal(i.identity)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(i.dir, identityName), content, 0o600)
}

// watch waits in the runtime's poller, so that a box costs the gateway no thread.
func (i *instance) watch() {
	raw, _ := i.pidfd.SyscallConn() // fails only for a nil file
	err := raw.Read(func(fd uintptr) (ended bool) {
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0); ready <= 0 {
			return false
		}
		_ = unix.Waitid(unix.P_PIDFD, int(fd), nil, unix.WEXITED, nil) // an adopted box is not ours to reap
		return true
	})
	if err != nil {
		return // released
	}
	i.Release()
	_ = i.Cgroup.remove() // the next start of the box would report it
	close(i.exited)
}

func (i *instance) Kill() error {
	raw, _ := i.pidfd.SyscallConn()
	// Either call fails only if the process has ended already.
	_ = raw.Control(func(fd uintptr) { _ = unix.PidfdSendSignal(int(fd), unix.SIGKILL, nil, 0) })
	select {
	case <-i.exited:
		return nil
	case <-time.After(killTimeout):
		return fmt.Errorf("process %d is still there %v after SIGKILL", i.PID, killTimeout)
	}
}

func (i *instance) Err() error {
	log, _ := os.ReadFile(filepath.Join(i.dir, logName))
	reason, _, _ := strings.Cut(strings.TrimSpace(string(log)), "\n\n") // without a stack trace
	return errors.New(cmp.Or(reason, "boxd was killed"))
}

func (i *instance) Freeze() error           { return i.Cgroup.setFrozen("1") }
func (i *instance) Thaw() error             { return i.Cgroup.setFrozen("0") }
func (i *instance) Limits() box.Limits      { return i.InForce }
func (i *instance) Exited() <-chan struct{} { return i.exited }
func (i *instance) Release()                { i.pidfd.Close() }

func (i *instance) MemoryKills() (kills int) {
	if i.InForce.MemoryBytes > 0 {
		events := i.Cgroup.read("memory.events")
		if at := slices.Index(events, "oom_kill"); at >= 0 {
			kills, _ = strconv.Atoi(events[at+1])
		}
	}
	return kills
}
