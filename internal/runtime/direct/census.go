package direct

import (
	"slices"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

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
