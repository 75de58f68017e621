package cli

import (
	"crypto/rand"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

const untilGo = "until test -e go; do sleep 0.02; done"

func noise(size int) string {
	data := make([]byte, size)
	rand.Read(data)
	return string(data)
}

func TestBashPassesExactBytesBothWays(t *testing.T) {
	u := newUser(t)
	data := noise(3 << 20)
	rig.Equal(t, "it came back the same", u.start(strings.NewReader(data), "bash", "cat").exits(0) == data, true)
	rig.Equal(t, "of a command that reads only some", u.start(strings.NewReader(data), "bash", "head -c 3").exits(0), data[:3])
}

// The box refuses input that is not read for 10 s.
func TestBashKeepsInputForACommandThatReadsLate(t *testing.T) {
	u := newUser(t)
	data := noise(200_000)
	rig.Equal(t, "it came back the same", u.start(strings.NewReader(data), "bash", "head -c 5000; sleep 11; cat").exits(0) == data, true)
}

func TestBashDoesNotWaitForAnIdleStdin(t *testing.T) {
	u := newUser(t)
	idle, open, err := os.Pipe()
	rig.Check(t, err)
	defer idle.Close()
	defer open.Close()
	rig.Equal(t, "output", u.start(idle, "bash", "echo done").exits(0), "done\n")
}

func TestBashStreamsAcrossARestart(t *testing.T) {
	u := newUser(t)
	r := u.start(nil, "bash", "echo before; "+untilGo+"; echo after; exit 3")
	r.await("before\n")
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		u.g.Signal(signal)
		u.g.Run()
	}
	u.box.Sh("touch go")
	rig.Equal(t, "output", r.exits(3), "before\nafter\n")
}

func TestBashStopsItsCommand(t *testing.T) {
	u := newUser(t)
	r := u.start(nil, "bash", "trap 'echo tidied; exit' TERM; echo ready; sleep 600 & wait")
	r.await("ready")
	rig.Check(t, r.Process.Signal(os.Interrupt))
	rig.Contains(t, r.exits(130), "tidied")

	closed := &run{Cmd: u.command("bash", "while echo more; do sleep 0.02; done"), t: t}
	output, err := closed.StdoutPipe()
	rig.Check(t, err)
	rig.Check(t, closed.Start())
	output.Close()
	closed.exits(141)
	rig.Lacks(t, u.box.Call("GET", "/exec", nil).Body, `"exitCode":null`)
}

func TestWatchPrintsChanges(t *testing.T) {
	u := newUser(t)
	r := u.start(nil, "files", "watch")
	r.await("watching")
	u.box.Sh("touch new")
	r.await("create new\n")
	u.box.Call("DELETE", "", nil).Want(200)
	r.exits(1)
}
