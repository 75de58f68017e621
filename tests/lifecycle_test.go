package tests

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/boxgate/boxgate/tests/rig"
)

// observe is how long a test watches for something that must not happen.
const observe = 2500 * time.Millisecond

// cpuTime is what the box's processes have used, in nanoseconds.
func cpuTime(g *rig.Gateway, b rig.Box) (total uint64) {
	for _, proc := range rig.Family(g.Instance(b).PID)[1:] { // without a cgroup, boxd itself stays awake
		threads, _ := procfs.AllThreads(proc.PID)
		for _, thread := range threads {
			used, _ := os.ReadFile(filepath.Join("/proc", itoa(thread.PID), "schedstat"))
			total += uint64(atoi(strings.Fields(string(used) + " 0")[0]))
		}
	}
	return total
}

func wantNoCPU(t *testing.T, g *rig.Gateway, b rig.Box) {
	t.Helper()
	var settled uint64
	rig.Eventually(t, "the last process has stopped", func() bool {
		before := cpuTime(g, b)
		time.Sleep(100 * time.Millisecond)
		settled = cpuTime(g, b)
		return settled == before
	})
	time.Sleep(500 * time.Millisecond)
	rig.Equal(t, "processor time of a frozen box", cpuTime(g, b), settled)
}

const ticker = "while :; do echo >>ticks; sleep 0.02; done"

func wantTicking(t *testing.T, b rig.Box) {
	t.Helper()
	before := b.Sh("cat ticks")
	rig.Eventually(t, "the job goes on", func() bool { return b.Sh("cat ticks") != before })
}

func TestIdleBoxFreezesAndUsesNoCPU(t *testing.T) {
	asEachUser(t, rig.Options{Boxgate: "idle_freeze 1s\nbusy_hold 1s"}, func(t *testing.T, g *rig.Gateway) {
		b := g.NewBox(nil)
		b.Sh("touch ticks; (" + ticker + ") &")
		b.AwaitState("frozen") // by polling the status, which is no use of the box
		wantNoCPU(t, g, b)
		rig.Equal(t, "state after more looking", b.Look().State, "frozen")
		wantTicking(t, b)
	})
}

func TestFreezeLeavesAStoppedJobStopped(t *testing.T) {
	asEachUser(t, rig.Options{}, func(t *testing.T, g *rig.Gateway) {
		b := g.NewBox(nil)
		pid := strings.TrimSpace(b.Sh("sleep 600 & kill -STOP $!; until grep -q stopped /proc/$!/status; do :; done; echo $!"))
		b.Freeze()
		rig.Contains(t, b.Sh("cat /proc/"+pid+"/status"), "T (stopped)")
	})
}

func TestEveryUseWakes(t *testing.T) {
	asEachUser(t, rig.Options{}, func(t *testing.T, g *rig.Gateway) {
		b := g.NewAppBox(0)
		b.Upload("f", "content").Want(200)
		for name, use := range map[string]func(){
			"a page":      func() { g.Get(b.SceneURL).Want(200) },
			"a WebSocket": func() { g.Open(b.Services[0].URL + "/ws").Echo("hello") },
			"exec":        func() { b.Sh("true") },
			"an upload":   func() { b.Upload("g", "x").Want(200) },
			"a download":  func() { b.Download("f").Want(200) },
			"a service":   func() { b.Declare(JSON{"port": 4000}) },
			"a review":    func() { b.OpenReview("Look", 5173) },
			"wake":        func() { b.Call("POST", "/wake", nil).Want(200) },
		} {
			b.Freeze()
			use()
			rig.Equal(t, "state after "+name, b.Look().State, "ready")
		}
	})
}

func TestSimultaneousRequestsShareOneWake(t *testing.T) {
	asEachUser(t, rig.Options{}, func(t *testing.T, g *rig.Gateway) {
		b := g.NewBox(JSON{"services": []JSON{{"port": 5173, "cmd": "echo >>starts; exec app serve 127.0.0.1:5173"}}})
		storm := func() {
			var all sync.WaitGroup
			pages := make([]string, 200)
			for i := range pages {
				all.Go(func() { pages[i] = g.Get(b.SceneURL).Body })
			}
			all.Wait()
			rig.Contains(t, pages[0], b.ID)
			rig.Equal(t, "different answers", len(slices.Compact(pages)), 1)
		}
		g.Get(b.SceneURL).Want(200)
		b.Freeze()
		storm()
		endProcesses(t, g, b) // a second launch would leave a mark
		storm()
		rig.Equal(t, "starts", b.Sh("cat starts"), "\n\n")
	})
}

func TestRacingFreezesLoseNoRequest(t *testing.T) {
	asEachUser(t, rig.Options{}, func(t *testing.T, g *rig.Gateway) {
		b := g.NewAppBox(0)
		var racers sync.WaitGroup
		for _, race := range []func() rig.Reply{
			func() rig.Reply { return g.Get(b.SceneURL) },
			func() rig.Reply { return g.Fetch("POST", b.SceneURL+"/sum", "body") },
			func() rig.Reply { return b.Call("POST", "/exec", JSON{"cmd": "true"}) },
			func() rig.Reply { return b.Call("POST", "/freeze", nil) },
		} {
			racers.Go(func() {
				for i := range 100 {
					if reply := race(); reply.Status != 200 && !strings.Contains(reply.Body, "cannot freeze") {
						t.Errorf("%d %s", reply.Status, reply.Body)
					}
					time.Sleep(time.Duration(i%7) * time.Millisecond)
				}
			})
		}
		racers.Wait()
	})
}

func TestForegroundCommandBlocksFreezing(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(JSON{"idleFreezeSec": 1})
	done := make(chan rig.Reply)
	go func() { done <- b.Call("POST", "/exec", JSON{"cmd": "until test -e go; do sleep 0.2; done"}) }()
	rig.Eventually(t, "the command holds the box", func() bool {
		return slices.Contains(b.Look().Freeze.BlockedBy, "command")
	})
	time.Sleep(observe)
	status := b.Look()
	rig.Equal(t, "state", status.State, "ready")
	rig.Equal(t, "freeze.at", status.Freeze.At, nil)
	b.Call("POST", "/freeze", nil).WantError(409, "box_busy", "command")

	b.Upload("go", "").Want(200)
	(<-done).Want(200)
	b.AwaitState("frozen")
}

func TestDefaultTimes(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	rig.Equal(t, "until the freeze", b.Status.Freeze.At.Sub(b.LastUsedAt).Round(time.Minute), 10*time.Minute)
	rig.Equal(t, "until the stop", b.StopsAt.Sub(b.LastUsedAt).Round(time.Minute), 24*time.Hour)
	b.Call("DELETE", "", nil).Want(200)
	rig.Equal(t, "until the archive goes", b.Look().RestorableUntil.Sub(b.LastUsedAt).Round(time.Hour), 7*24*time.Hour)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func TestStopAndRestore(t *testing.T) {
	asEachUser(t, rig.Options{}, func(t *testing.T, g *rig.Gateway) {
		b := g.NewBox(JSON{"name": "first", "env": JSON{"A": "1", "B": "2"}, "services": []JSON{rig.App("app", 5173)}})
		b.Sh(`mkdir -p 'sp ace/empty' locked && echo text >'sp ace/文件' && echo x >locked/f && chmod 000 locked/f && chmod 500 locked
			printf '#!/bin/sh\necho ran' >run && chmod 755 run && ln run hard && ln -s /etc/passwd out && mkfifo pipe`)
		const listing = `find . -printf '%p %y %m %n %l %u\n' | sort; cat 'sp ace/文件'; ./run`
		before, instance := b.Sh(listing), g.Instance(b)
		g.Call("POST", "/v1/boxes", JSON{"restore": b.ID}).WantError(409, "conflict", "has not stopped")

		b.Freeze()
		var stopped rig.Status
		b.Call("DELETE", "", nil).Want(200).Into(&stopped)
		rig.Equal(t, "state", stopped.State, "stopped")
		rig.Equal(t, "boxd lives", rig.Alive(instance.PID), false)
		rig.Equal(t, "the cgroup exists", exists(instance.Cgroup), false)
		rig.Equal(t, "the box's directory exists", exists(g.DataDir()+"/boxes/"+b.ID), false)
		rig.Equal(t, "the archive exists", exists(g.DataDir()+"/archives/"+b.ID+".tar.zst"), true)
		b.Call("POST", "/exec", JSON{"cmd": "true"}).WantError(410, "box_stopped", "restore")
		g.Get(b.SceneURL).WantError(410, "box_stopped")
		b.Call("DELETE", "", nil).Want(200)

		g.As("agent", "others").Call("POST", "/v1/boxes", JSON{"restore": b.ID}).WantError(404, "not_found")
		restored := g.NewBox(JSON{"restore": b.ID, "env": JSON{"B": "3"}})
		rig.Equal(t, "name", restored.Name, "first")
		rig.Equal(t, "files", restored.Sh(listing), before)
		rig.Equal(t, "env", restored.Sh("echo $A $B; touch more"), "1 3\n")
		rig.Contains(t, g.Get(restored.Services[0].URL).Want(200).Body, restored.ID)
		g.Get(b.Services[0].URL).Want(410)
	})
}

func TestUnusedBoxExpiresAndIsForgotten(t *testing.T) {
	g := start(t, rig.Options{Boxgate: "expire_after 2s"})
	b := g.NewBox(nil)
	b.AwaitState("stopped")
	rig.Contains(t, b.Look().Reason, "not used for 2s")
	archive := g.DataDir() + "/archives/" + b.ID + ".tar.zst"
	rig.Eventually(t, "there is an archive", func() bool { return exists(archive) })

	g.Boxgate = "keep_archive 1s"
	reload(t, g)
	g.HTTP.CloseIdleConnections()
	rig.Eventually(t, "the box is forgotten", func() bool { return g.Get(b.SceneURL).Status == 404 })
	b.Call("GET", "", nil).Want(404)
	rig.Equal(t, "the archive exists", exists(archive), false)
}

func TestFailedArchiveKeepsTheFiles(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	b.Sh("echo precious >file")
	obstacle := g.DataDir() + "/archives"
	rig.Check(t, os.WriteFile(obstacle, nil, 0o600))
	b.Call("DELETE", "", nil).Want(200)
	rig.Equal(t, "the file exists", exists(g.DataDir()+"/boxes/"+b.ID+"/work/file"), true)

	g.Call("POST", "/v1/boxes", JSON{"restore": b.ID}).WantError(409, "conflict", "could not be archived")

	g.Signal(syscall.SIGKILL)
	if output, err := g.RunCaddy("boxgate", "stop-all", "--data-dir", "data"); err == nil {
		t.Errorf("stop-all hid the failure: %s", output)
	}
	rig.Check(t, os.Remove(obstacle))
	g.Run()
	rig.Equal(t, "content", g.NewBox(JSON{"restore": b.ID}).Sh("cat file"), "precious\n")
}
