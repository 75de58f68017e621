package boxd

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// clockTick is the unit of the times in /proc on every architecture that Go supports.
const clockTick = 10 * time.Millisecond

// sockets returns the TCP sockets of the box's network namespace.
func sockets() (all procfs.NetTCP, err error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	for _, table := range []func() (procfs.NetTCP, error){proc.NetTCP, proc.NetTCP6} { //nolint:staticcheck // netlink would add a library to every box
		sockets, err := table()
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // a kernel may lack IPv6
			return nil, err
		}
		all = append(all, sockets...)
	}
	return all, nil
}

func (*namespaceHost) Listening() (ports []int, err error) {
	all, err := sockets()
	for _, socket := range all {
		if socket.St == unix.BPF_TCP_LISTEN && socket.LocalPort != wire.ProxyPort {
			ports = append(ports, int(socket.LocalPort))
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports), err
}

func (*namespaceHost) TagAt(port int) Tag {
	all, _ := sockets()
	processes, _ := procfs.AllProcs()
	for _, socket := range all {
		if socket.LocalPort != uint64(port) || socket.RemPort != wire.ProxyPort || socket.Inode == 0 {
			continue
		}
		for _, p := range slices.Backward(processes) { // the newest are the likeliest
			if files, _ := p.FileDescriptorTargets(); slices.Contains(files, fmt.Sprintf("socket:[%d]", socket.Inode)) {
				return tagOf(p.PID)
			}
		}
	}
	return 0
}

// A cpuMeter adds up the processor time of processes that come and go.
type cpuMeter struct {
	mu    sync.Mutex // guards all below
	last  map[processKey]int
	total time.Duration
}

type processKey struct {
	pid     int
	started uint64
}

// CPUTime counts what each process has used since the call before, with the children that it has reaped.
func (m *cpuMeter) CPUTime(except []int) (time.Duration, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	processes, err := parentsFirst()
	if err != nil {
		return 0, err
	}
	now, excepted := map[processKey]int{}, inTrees(except...)
	for _, p := range processes {
		if !excepted(p) {
			key := processKey{p.PID, p.Starttime}
			now[key] = int(p.UTime+p.STime) + p.CUTime + p.CSTime
			m.total += time.Duration(now[key]-m.last[key]) * clockTick
		}
	}
	m.last = now
	return m.total, nil
}
