package boxd

import (
	"os"
	"syscall"
	"time"
)

// A Host starts and signals processes in the way that suits its system.
type Host interface {
	// Spawn starts a program as the leader of a new session, with its input and outputs.
	// The channel gets its status when it ends.
	Spawn(program Program, stdio [3]*os.File) (pid int, exited <-chan syscall.WaitStatus, err error)
	// SignalTree signals all that a command has started, and reports whether there
	// was anything. pid is that of its first process, or zero once that has ended.
	SignalTree(pid int, tag Tag, signal syscall.Signal) bool
	// Sprint lets the daemon use the whole machine until end is called.
	Sprint() (end func())

	// Suspend stops every process, and holds back new ones, until Resume.
	// Calling either twice is harmless.
	Suspend() error
	Resume() error
	Suspended() bool
	// Listening returns the TCP ports that are open, in order.
	Listening() ([]int, error)
	// TagAt returns the tag of a process that has connected from a TCP port, or zero.
	TagAt(port int) Tag

	// CPUTime returns a running total of the processor time used, except by
	// the given processes and all that they started.
	CPUTime(except []int) (time.Duration, error)
}

// A Program is what a [Host] starts.
type Program struct {
	Path     string
	Args     []string
	Env      []string
	Dir      string
	Tag      Tag
	Terminal bool // its input is to be its controlling terminal
}
