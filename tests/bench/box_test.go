package bench

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/tests/rig"
)

// settle lets the kernel finish taking down what the turn before made.
const settle = 50 * time.Millisecond

func asEachUser(b *testing.B, run func(*testing.B, *rig.Gateway)) {
	rig.NeedRoot(b) // for runc, and to read a box's memory map
	for _, user := range []string{"root", "user"} {
		b.Run(user, func(b *testing.B) {
			options := withGuard()
			options.Unprivileged = user == "user"
			run(b, rig.Start(b, options))
		})
	}
}

// newRunc returns runc commands in a bundle of its default specification, over the host's /usr.
func newRunc(b *testing.B, program ...string) func(args ...string) *exec.Cmd {
	path, dir := rig.Need(b, "runc"), rig.TempDir(b)
	runc := func(args ...string) *exec.Cmd {
		cmd := exec.Command(path, append([]string{"--root", dir + "/state"}, args...)...)
		cmd.Dir = dir
		return cmd
	}
	output(b, runc("spec"))
	content, err := os.ReadFile(dir + "/config.json")
	rig.Check(b, err)
	var spec JSON
	rig.Check(b, json.Unmarshal(content, &spec))
	spec["process"].(JSON)["args"], spec["process"].(JSON)["terminal"] = program, false
	spec["mounts"] = append(spec["mounts"].([]any), JSON{"destination": "/usr", "source": "/usr", "options": []string{"rbind", "ro"}})
	content, err = json.Marshal(spec)
	rig.Check(b, err)
	write(b, dir+"/config.json", string(content))
	rig.Check(b, os.Mkdir(dir+"/rootfs", 0o755))
	for _, name := range []string{"bin", "lib", "lib64"} {
		rig.Check(b, os.Symlink("usr/"+name, dir+"/rootfs/"+name))
	}
	return runc
}

func BenchmarkCreateAndFirstCommand(b *testing.B) {
	asEachUser(b, func(b *testing.B, g *rig.Gateway) {
		runc := newRunc(b, "/bin/true")
		var ours, theirs []float64
		for range 60 {
			var box rig.Box
			time.Sleep(settle)
			ours = append(ours, milliseconds(func() { box = g.NewBox(nil); box.Sh("true") }))
			box.Call("DELETE", "", nil).Want(200)
			time.Sleep(settle)
			theirs = append(theirs, milliseconds(func() { output(b, runc("run", ident.New())) }))
		}
		report(b, "boxgate %.1f ms, runc run %.1f ms: %.2f of it", median(ours), median(theirs), median(ours)/median(theirs))
	})
}

func BenchmarkExec(b *testing.B) {
	asEachUser(b, func(b *testing.B, g *rig.Gateway) {
		runc, container := newRunc(b, "/bin/sleep", "600"), ident.New()
		rig.Check(b, runc("run", "--detach", container).Run())
		b.Cleanup(func() { output(b, runc("delete", "--force", container)) })
		box := g.NewBox(nil)
		var ours, theirs []float64
		for range 200 {
			time.Sleep(settle / 5)
			ours = append(ours, milliseconds(func() { box.Sh("true") }))
			time.Sleep(settle / 5)
			theirs = append(theirs, milliseconds(func() { output(b, runc("exec", container, "/bin/true")) }))
		}
		report(b, "boxgate %.2f ms, runc exec %.1f ms: %.1f times faster", median(ours), median(theirs), median(theirs)/median(ours))
	})
}

// After a short idle time an awake box still has a pooled connection. After a long one neither has.
func BenchmarkWake(b *testing.B) {
	asEachUser(b, func(b *testing.B, g *rig.Gateway) {
		boxes := make([]rig.Box, 40)
		for i := range boxes {
			boxes[i] = g.NewAppBox(0)
		}
		page := func(box rig.Box) { g.Get(box.SceneURL).Want(200) }
		for _, c := range []struct {
			name    string
			idle    time.Duration
			request func(rig.Box)
		}{{"URL", 5 * time.Second, page}, {"URL", time.Second, page}, {"exec", time.Second, func(box rig.Box) { box.Sh("true") }}} {
			times := map[bool][]float64{}
			for round := range 4 {
				frozen := func(i int) bool { return (i+round)%2 == 0 }
				for i, box := range boxes {
					if c.request(box); frozen(i) {
						box.Freeze()
					}
				}
				time.Sleep(c.idle)
				for _, i := range rand.Perm(len(boxes)) {
					time.Sleep(settle / 2)
					times[frozen(i)] = append(times[frozen(i)], milliseconds(func() { c.request(boxes[i]) }))
				}
			}
			report(b, "%s after %v: frozen %.2f ms, awake %.2f ms: %.2f times", c.name, c.idle, median(times[true]), median(times[false]), median(times[true])/median(times[false]))
		}
	})
}

// Boxes share boxd's code, so the first one alone is charged all of it.
func BenchmarkFrozenMemory(b *testing.B) {
	asEachUser(b, func(b *testing.B, g *rig.Gateway) {
		var boxes []rig.Box
		for _, count := range []int{1, 2, 20} {
			for len(boxes) < count {
				box := g.NewBox(nil)
				box.Sh("true")
				box.Freeze()
				boxes = append(boxes, box)
			}
			var total uint64
			for _, box := range boxes {
				for _, process := range rig.Family(g.Instance(box).PID) {
					memory, err := process.ProcSMapsRollup()
					rig.Check(b, err)
					total += memory.Pss
				}
			}
			report(b, "%d frozen: %.2f MiB each (PSS)", count, float64(total)/float64(count)/(1<<20))
		}
	})
}
