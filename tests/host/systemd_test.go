//go:build full

package host

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

// Paths inside the machine.
const (
	unitCgroup = "/sys/fs/cgroup/system.slice/boxgate.service"
	// notePath is where the first boot tells the second of its box.
	notePath = "/var/lib/boxgate/note.json"
)

// keepsControllers matches the versions of systemd under which the unit leaves the limits on.
var keepsControllers = regexp.MustCompile(`^systemd 25[4-7] `)

// TestSystemd boots a server twice, with the shipped unit and Caddyfile. Each
// boot runs this same test inside.
func TestSystemd(t *testing.T) {
	if inGuest {
		onServer(t)
		return
	}
	m := newMachine(t)
	m.sh(`cp -r "$1" "$2"`, rig.Bin(""), m.path("/opt/boxgate"))
	rig.GoBuild(t, nil, m.path("/opt/tools/bin/app"), "./tests/rig/app")
	writeCertificates(t, m.path("/etc/boxgate"))
	write(t, m.path("/etc/systemd/system/boxgate.service"), shipped(t, "boxgate.service"))
	write(t, m.path("/etc/boxgate/Caddyfile"), shipped(t, "Caddyfile",
		"memory 4GiB", "memory 64MiB", "cpus 2", "cpus 0.5", "processes 4096", "processes 48\nmount /opt/tools"))

	for _, last := range []string{"a_full_volume_spares_the_store", "a_box_comes_back_after_a_reboot"} {
		test, console := m.boot()
		t.Log(test)
		if !strings.Contains(test, "--- PASS: TestSystemd (") || !strings.Contains(test, last) {
			t.Fatalf("the test did not pass inside the machine, whose console says:\n%s", console)
		}
		if strings.Contains(console, "Waiting for process") {
			t.Error("boxes held up the shutdown")
		}
	}
}

func onServer(t *testing.T) {
	t.Log(sh(t, "/", "systemctl --version | head -1"))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(sh(t, "/", "journalctl --unit boxgate --lines 60 --output cat"))
		}
	})
	admin := rig.Client{
		T: t, URL: "https://" + apiHost, Token: read(t, "/var/lib/boxgate/admin.token"),
		HTTP: overHTTP2("127.0.0.1:443", trust(t, "/etc/boxgate")),
	}
	b := rig.Box{Client: admin}
	step := func(name string, test func(*testing.T, rig.Box)) {
		if !t.Run(name, func(t *testing.T) { test(t, b.With(admin.For(t))) }) {
			t.FailNow()
		}
	}
	if note, err := os.ReadFile(notePath); err == nil {
		rig.Check(t, json.Unmarshal(note, &b.Status))
		step("a box comes back after a reboot", comesBack)
		return
	}

	b = admin.NewBox(JSON{"services": []JSON{rig.App("app", 5173)}})
	b.Sh("echo kept >file")
	step("the unit's hardening leaves a box whole", isWhole)
	step("limits hold", limitsHold)
	step("the cgroup freezes", freezesByCgroup)
	step("reload", survives("systemctl daemon-reload; systemctl reload boxgate"))
	step("restart", survives("systemctl restart boxgate"))
	step("upgrade", survives(`cp -r /opt/boxgate /tmp/bin
		cp -r --remove-destination /tmp/bin/. /opt/boxgate
		systemctl stop boxgate; systemctl daemon-reload; systemctl start boxgate`))
	step("crash", survives(`kill -9 $(systemctl show -P MainPID boxgate)
		until [ $(systemctl show -P NRestarts boxgate) = 1 ] && systemctl -q is-active boxgate; do sleep 1; done`))
	step("a new box has limits too", func(t *testing.T, _ rig.Box) { limitsHold(t, admin.For(t).NewBox(nil)) })
	step("a lost limit is not reported", reportsNoLostLimit)
	step("a full volume spares the store", sparesTheStore)
	note, err := json.Marshal(b.Status)
	rig.Check(t, err)
	write(t, notePath, string(note))
}

func cgroupFile(b rig.Box, name string) string {
	return filepath.Join(unitCgroup, "boxgate-"+b.ID, name)
}

// counter returns one value of a cgroup's file of names and values.
func counter(t *testing.T, b rig.Box, file, name string) (n int) {
	t.Helper()
	_, rest, _ := strings.Cut(read(t, cgroupFile(b, file)), name+" ")
	_, err := fmt.Sscan(rest, &n)
	rig.Check(t, err)
	return n
}

// page waits for the box's app, whose page differs with each process.
func page(t *testing.T, b rig.Box) string {
	t.Helper()
	var reply rig.Reply
	rig.Eventually(t, "the app answers", func() bool {
		reply = b.Client.Get(b.SceneURL)
		return reply.Status == 200
	})
	return reply.Body
}

func isWhole(t *testing.T, b rig.Box) {
	rig.Equal(t, "the owner of its files", sh(t, "/var/lib/boxgate/boxes", `stat -c %U "$1/work/file"`, b.ID), "boxgate")
	b.Sh("touch /work/a ~/a /tmp/a /dev/shm/a && head -c1 /dev/urandom >/dev/null && : </dev/ptmx && cp /bin/true . && ./true")
	rig.Contains(t, b.Sh("cat /proc/self/status"), "CapEff:\t0000000000000000", "CapAmb:\t0000000000000000")
	rig.Contains(t, page(t, b), b.ID)
}

func limitsHold(t *testing.T, b rig.Box) {
	limits := b.Look().Limits
	rig.Equal(t, "limits", []any{limits.MemoryBytes, limits.CPUs, limits.Processes}, []any{int64(64 << 20), 0.5, 48})
	rig.Equal(t, "cpu.max", read(t, cgroupFile(b, "cpu.max")), "50000 100000")
	rig.Equal(t, "pids.max, with room for boxd", read(t, cgroupFile(b, "pids.max")), "112")

	glutton := b.Exec(JSON{"cmd": "exec dd if=/dev/zero of=/dev/null bs=128M count=1"})
	rig.Equal(t, "the signal of a command over the memory limit", glutton.Signal+" "+glutton.Limit, "SIGKILL memory")

	throttled := counter(t, b, "cpu.stat", "nr_throttled")
	rig.Eventually(t, "a busy loop is throttled", func() bool {
		b.Sh("for ((i = 0; i < 2000; i++)); do :; done")
		return counter(t, b, "cpu.stat", "nr_throttled") > throttled
	})

	// dash gives up at the first fork that fails, where bash would try again.
	crowd := b.Exec(JSON{"cmd": `exec dash -c 'trap "kill 0" EXIT; for i in $(seq 48); do sleep 600 & done'`})
	rig.Contains(t, crowd.Stderr, "Cannot fork")
}

func freezesByCgroup(t *testing.T, b rig.Box) {
	before := page(t, b)
	b.Freeze()
	rig.Eventually(t, "the cgroup is frozen", func() bool { return counter(t, b, "cgroup.events", "frozen") == 1 })
	rig.Equal(t, "the page after a wake", page(t, b), before)
	rig.Equal(t, "frozen", counter(t, b, "cgroup.events", "frozen"), 0)
}

// survives tests that a box keeps its processes and its limits through a script.
func survives(script string) func(*testing.T, rig.Box) {
	return func(t *testing.T, b rig.Box) {
		before, kills := page(t, b), counter(t, b, "memory.events", "oom_kill")
		sh(t, "/", script)
		if keepsControllers.MatchString(sh(t, "/", "systemctl --version")) {
			rig.Equal(t, "kills, which a lapse in the limits would reset", counter(t, b, "memory.events", "oom_kill"), kills)
		}
		limitsHold(t, b)
		rig.Equal(t, "the app's process", page(t, b), before)
	}
}

func reportsNoLostLimit(t *testing.T, b rig.Box) {
	sh(t, "/", `systemctl stop boxgate
		echo -cpu >"$1/cgroup.subtree_control"
		mkdir /run/systemd/system/system.slice.d
		printf '[Slice]\nDisableControllers=cpu\n' >/run/systemd/system/system.slice.d/no-cpu.conf
		systemctl daemon-reload; systemctl start boxgate`, unitCgroup)
	limits := b.Look().Limits
	rig.Equal(t, "limits", []any{limits.MemoryBytes, limits.CPUs}, []any{int64(64 << 20), 0.0})
}

func sparesTheStore(t *testing.T, b rig.Box) {
	rig.Contains(t, b.Exec(JSON{"cmd": "dd if=/dev/zero of=big bs=1M"}).Stderr, "No space left")
	b.Client.As("agent", "").Call("GET", "/v1/boxes", nil).Want(200) // a new token is a write
	b.Sh("rm big")
}

func comesBack(t *testing.T, b rig.Box) {
	rig.Equal(t, "state", b.Look().State, "frozen")
	rig.Contains(t, page(t, b), b.ID)
	rig.Equal(t, "its file", b.Sh("cat file"), "kept\n")
	limitsHold(t, b)
}
