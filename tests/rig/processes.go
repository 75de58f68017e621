package rig

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// An Instance is a box's processes, as the host sees them.
type Instance struct {
	PID    int
	Cgroup string
}

// Instance returns what the gateway recorded of a box's first process.
func (g *Gateway) Instance(b Box) (instance Instance) {
	g.T.Helper()
	content, err := os.ReadFile(filepath.Join(g.DataDir(), "boxes", b.ID, "instance.json"))
	Check(g.T, err)
	Check(g.T, json.Unmarshal(content, &instance))
	return instance
}

func stat(pid int) (procfs.ProcStat, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return proc.Stat()
}

// Alive reports whether a process exists and has not ended.
func Alive(pid int) bool {
	s, err := stat(pid)
	return err == nil && (s.State != "Z" || s.NumThreads > 1)
}

// Family returns a process and all that descend from it, parents first.
func Family(pid int) []procfs.Proc {
	all, _ := procfs.AllProcs()
	children := map[int][]procfs.Proc{}
	for _, proc := range all {
		if s, err := proc.Stat(); err == nil {
			children[s.PPID] = append(children[s.PPID], proc)
		}
	}
	family := slices.DeleteFunc(all, func(proc procfs.Proc) bool { return proc.PID != pid })
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i].PID]...)
	}
	return family
}

// listeners counts the sockets that listen on an IPv4 address and port.
func listeners(addr string) (count int) {
	proc, _ := procfs.NewDefaultFS()
	sockets, _ := proc.NetTCP() //nolint:staticcheck // speed does not matter here
	for _, socket := range sockets {
		if socket.St == unix.BPF_TCP_LISTEN && fmt.Sprint(socket.LocalAddr, ":", socket.LocalPort) == addr {
			count++
		}
	}
	return count
}
