package tests

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/boxgate/boxgate/tests/rig"
)

// endProcesses kills a box's processes behind the gateway's back.
func endProcesses(t *testing.T, g *rig.Gateway, b rig.Box) {
	t.Helper()
	pid := g.Instance(b).PID
	rig.Check(t, syscall.Kill(pid, syscall.SIGKILL))
	rig.Eventually(t, "the box's processes are gone", func() bool { return !rig.Alive(pid) })
}

func TestInterruptFreezesBoxesForTheNextStart(t *testing.T) {
	asEachUser(t, rig.Options{}, func(t *testing.T, g *rig.Gateway) {
		b := g.NewAppBox(0)
		page := g.Get(b.SceneURL).Body
		b.Sh("touch ticks; (" + ticker + ") &")
		// None of these ends by itself, and none may hold up the exit.
		socket := g.Open(b.SceneURL + "/ws")
		stream, err := g.HTTP.Get(b.SceneURL + "/drip?text=x")
		rig.Check(t, err)
		defer stream.Body.Close()
		command := make(chan rig.Reply)
		go func() {
			command <- b.Call("POST", "/exec", JSON{"cmd": "touch begun; until test -e go; do sleep 0.05; done; echo ended"})
		}()
		rig.Eventually(t, "the command runs", func() bool { return b.Succeeds("test -e begun") })

		g.Signal(syscall.SIGINT)
		socket.AwaitClose()
		resultPath := regexp.MustCompile(`/exec/\w+`).FindString((<-command).WantError(502, "box_failed", "shutting down").Body)
		rig.Contains(t, g.Log(), "boxes left frozen: 1", "start the gateway again", "boxgate stop-all --data-dir "+g.DataDir())
		wantNoCPU(t, g, b)

		g.Run()
		rig.Equal(t, "state", b.Look().State, "frozen")
		rig.Equal(t, "ports", b.Look().Ports, []int{5173})
		wantNoCPU(t, g, b)
		rig.Equal(t, "the service's process", g.Get(b.SceneURL).Body, page)
		wantTicking(t, b)
		b.Sh("touch go")
		rig.Eventually(t, "the command's result is there", func() bool {
			var result rig.Result
			b.Call("GET", resultPath, nil).Want(200).Into(&result)
			return result.Stdout == "ended\n" && result.ExitCode != nil
		})
	})
}

func TestStopAllRemovesFrozenBoxes(t *testing.T) {
	asEachUser(t, rig.Options{}, func(t *testing.T, g *rig.Gateway) {
		b := g.NewBox(nil)
		b.Sh("echo kept >file")
		instance := g.Instance(b)
		g.Signal(syscall.SIGINT)

		output, err := g.RunCaddy("boxgate", "stop-all", "--data-dir", g.DataDir())
		rig.Check(t, err)
		rig.Contains(t, output, "Boxes stopped: 1")
		rig.Equal(t, "boxd lives", rig.Alive(instance.PID), false)
		rig.Equal(t, "the cgroup exists", exists(instance.Cgroup), false)

		g.Run()
		rig.Equal(t, "content", g.NewBox(JSON{"restore": b.ID}).Sh("cat file"), "kept\n")
	})
}

func TestCrashedGatewayPicksUpAFrozenBox(t *testing.T) {
	asEachUser(t, rig.Options{}, func(t *testing.T, g *rig.Gateway) {
		b := g.NewAppBox(0)
		page := g.Get(b.SceneURL).Body
		b.Freeze()
		g.Signal(syscall.SIGKILL)
		g.Run()
		rig.Equal(t, "state", b.Look().State, "frozen")
		rig.Equal(t, "the service's process", g.Get(b.SceneURL).Body, page)
	})
}

func TestDowntimeDoesNotCountTowardExpiry(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	g.Signal(syscall.SIGINT)
	const down = 3 * time.Second
	time.Sleep(down)
	g.Run()
	after := b.Look()
	rig.Equal(t, "lastUsedAt", after.LastUsedAt, b.LastUsedAt)
	if gained := after.StopsAt.Sub(*b.StopsAt); gained < down-time.Second { // it is given in whole seconds
		t.Errorf("the stop moved by %v, and the gateway was down for %v", gained, down)
	}
}

// A reboot is played by ending every process. The box's old process id then goes to a stranger.
func TestBoxComesBackAfterItsProcessesAreGone(t *testing.T) {
	asEachUser(t, rig.Options{}, func(t *testing.T, g *rig.Gateway) {
		b := g.NewAppBox(0)
		b.Sh("echo kept >file")
		g.Signal(syscall.SIGKILL)
		endProcesses(t, g, b)

		stranger := exec.Command("sleep", "600")
		rig.Check(t, stranger.Start())
		defer stranger.Wait()         //nolint:errcheck // it is killed
		defer stranger.Process.Kill() //nolint:errcheck // it cannot have ended
		path := g.DataDir() + "/boxes/" + b.ID + "/instance.json"
		content, err := os.ReadFile(path)
		rig.Check(t, err)
		var identity JSON
		rig.Check(t, json.Unmarshal(content, &identity))
		identity["pid"], identity["startTime"] = stranger.Process.Pid, 1
		content, err = json.Marshal(identity)
		rig.Check(t, err)
		rig.Check(t, os.WriteFile(path, content, 0o600))

		g.Run()
		rig.Equal(t, "state", b.Look().State, "frozen")
		rig.Contains(t, g.Get(b.Services[0].URL).Want(200).Body, b.ID)
		rig.Equal(t, "content", b.Sh("cat file"), "kept\n")
		b.Call("DELETE", "", nil).Want(200)
		rig.Equal(t, "the stranger lives", rig.Alive(stranger.Process.Pid), true)
	})
}
