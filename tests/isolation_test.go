package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestBoxSeesNothingOfTheHost(t *testing.T) {
	asEachUser(t, rig.Options{}, func(t *testing.T, g *rig.Gateway) {
		b := g.NewBox(nil)
		for _, path := range []string{g.DataDir(), g.Dir, "/root", "/run", "/sys", "/var/lib", "/etc/shadow", "/etc/ssl/private", rig.Root() + "/go.mod"} {
			if b.Succeeds("test -e " + path) {
				t.Errorf("the box sees %s", path)
			}
		}
		rig.Equal(t, "homes", b.Sh("ls /home"), "box\n")
		rig.Lacks(t, b.Sh("env; cat /proc/*/environ 2>/dev/null; true"), "GATEWAY_SECRET", "BOXD_", g.Token)
		rig.Lacks(t, b.Sh("cat /proc/*/cmdline"), "caddy")
		if b.Succeeds(fmt.Sprintf("exec 3<>/dev/tcp/%s/%s", g.IP(), g.Port())) {
			t.Error("the box reaches the host's loopback")
		}
		for _, dir := range []string{"/", "/usr", "/etc", "/dev", "/.boxgate"} {
			if b.Succeeds("touch " + dir + "/x") {
				t.Errorf("the box can write to %s", dir)
			}
		}
		b.Sh("touch /work/x /tmp/x ~/x /dev/shm/x")
	})
}

func TestBoxHasNoPrivilege(t *testing.T) {
	asEachUser(t, rig.Options{}, func(t *testing.T, g *rig.Gateway) {
		b := g.NewBox(nil)
		rig.Contains(t, b.Sh("cat /proc/self/status /proc/1/status"),
			"CapPrm:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2")
		rig.Equal(t, "ignored signals", b.Sh("trap -p PIPE INT HUP QUIT TERM CHLD"), "")
		rig.Equal(t, "boxd's capabilities", b.Sh("cat /proc/1/task/*/status | grep CapPrm | sort -u"), "CapPrm:\t0000000000000000\n")
		rig.Equal(t, "descriptors", b.Sh("ls /proc/$$/fd; true"), "0\n1\n2\n")

		b.Sh("touch mine")
		info, err := os.Stat(filepath.Join(g.DataDir(), "boxes", b.ID, "work", "mine"))
		rig.Check(t, err)
		if info.Sys().(*syscall.Stat_t).Uid == 0 {
			t.Error("the box's user is the host's root")
		}
		for name, call := range map[string]struct {
			args []int
			want syscall.Errno
		}{
			"a user namespace": {[]int{unix.SYS_UNSHARE, unix.CLONE_NEWUSER}, unix.EPERM},
			"clone3":           {[]int{unix.SYS_CLONE3}, unix.ENOSYS},
			"io_uring":         {[]int{unix.SYS_IO_URING_SETUP}, unix.ENOSYS},
			"the key ring":     {[]int{unix.SYS_KEYCTL}, unix.EPERM},
			"a crypto socket":  {[]int{unix.SYS_SOCKET, unix.AF_ALG, unix.SOCK_SEQPACKET}, unix.EPERM},
			"tracing boxd":     {[]int{unix.SYS_PTRACE, unix.PTRACE_SEIZE, 1}, unix.EPERM},
			"a TCP socket":     {[]int{unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_STREAM}, 0},
			"unsharing files":  {[]int{unix.SYS_UNSHARE, unix.CLONE_FILES}, 0},
		} {
			command := "app syscall"
			for _, arg := range call.args {
				command += " " + strconv.Itoa(arg)
			}
			rig.Equal(t, name, b.Sh(command), strconv.Itoa(int(call.want)))
		}
	})
}

func TestBoxdGivesNoWayOut(t *testing.T) {
	asEachUser(t, rig.Options{}, func(t *testing.T, g *rig.Gateway) {
		b := g.NewBox(nil)
		b.Sh("ln -s " + g.DataDir() + "/admin.token token")
		for _, path := range []string{"token", "../.." + g.DataDir() + "/admin.token", "/proc/self/environ", "/proc/self/mem"} {
			if reply := b.Download(path); reply.Status == 200 {
				t.Errorf("%s gave %q", path, reply.Body)
			}
		}
		// boxd's working directory is where the gateway's socket is.
		b.Sh("ln -s /proc/self/cwd/../../admin.token up")
		b.Download("up").WantError(404, "not_found")
		b.Upload("/proc/self/cwd/x", "x").Want(400)
		if b.Succeeds("ls /proc/1/cwd/ || ls /proc/1/fd") {
			t.Error("a command can look into boxd")
		}
	})
}

func TestTwoBoxesAreApart(t *testing.T) {
	asEachUser(t, rig.Options{}, func(t *testing.T, g *rig.Gateway) {
		one, two := g.NewAppBox(0), g.NewAppBox(0) // both on 5173
		rig.Contains(t, g.Get(one.SceneURL).Body, one.ID)
		rig.Contains(t, g.Get(two.SceneURL).Body, two.ID)

		one.Sh("touch /work/mark /tmp/mark ~/mark /dev/shm/mark")
		url := one.Declare(JSON{"port": 4000, "cmd": "exec app serve 0.0.0.0:4000"}).URL
		g.Get(url).Want(200)
		rig.Equal(t, "marks", two.Sh("ls -A /work /tmp ~ /dev/shm | grep -c mark; true"), "0\n")
		rig.Lacks(t, two.Sh("cat /proc/*/cmdline"), "4000")
		if two.Succeeds("exec 3<>/dev/tcp/127.0.0.1/4000") {
			t.Error("one box reaches the other's port")
		}
	})
}

func TestMountAddsAToolchain(t *testing.T) {
	t.Parallel()
	tools := rig.TempDir(t)
	rig.Check(t, os.MkdirAll(tools+"/versions/v1/exe", 0o777))
	rig.Check(t, os.Chmod(tools, 0o777))
	rig.Check(t, os.WriteFile(tools+"/versions/v1/exe/greet", []byte("#!/bin/sh\necho hello\n"), 0o755))
	g := rig.Prepare(t, rig.Options{Unprivileged: true})
	// The second mount has the gateway's own directory in it.
	g.Runtime = "mount " + tools + " versions/v1/exe\nmount " + filepath.Dir(g.Dir)
	g.WriteCaddyfile()
	g.Run()

	b := g.NewBox(nil)
	rig.Equal(t, "the tool's output", b.Sh("greet"), "hello\n")
	rig.Contains(t, b.Exec(JSON{"cmd": "touch " + tools + "/x"}).Stderr, "Read-only file system")
	rig.Lacks(t, b.Sh("ls -AR "+g.Dir), "admin", "store", "Caddyfile")
}

func TestProcessLimitHolds(t *testing.T) {
	asEachUser(t, rig.Options{Runtime: "processes 64"}, func(t *testing.T, g *rig.Gateway) {
		b, other := g.NewBox(nil), g.NewBox(nil)
		rig.Equal(t, "the limit in force", b.Limits.Processes, 64)
		rig.Need(t, "perl")
		forked := b.Sh(`perl -e 'my @all; while (@all < 500) { my $p = fork // last; sleep 600 unless $p; push @all, $p }
			print scalar @all; kill 9, @all; waitpid $_, 0 for @all'`)
		if n, _ := strconv.Atoi(forked); n < 20 || n >= 64 {
			t.Errorf("the box could start %s processes under a limit of 64", forked)
		}

		flood := b.Exec(JSON{"cmd": `exec perl -e 'while (1) { my $p = fork; sleep 600 if defined $p and !$p; select undef, undef, undef, 0.001 }'`, "background": true})
		rig.Eventually(t, "the box is full", func() bool { return b.Call("POST", "/exec", JSON{"cmd": "true"}).Status == 409 })
		b.Call("GET", "/exec/"+flood.ExecID, nil).Want(200)
		other.Sh("true | true")
	})
}

func TestBoxSurvivesKillingEverything(t *testing.T) {
	asEachUser(t, rig.Options{}, func(t *testing.T, g *rig.Gateway) {
		b := g.NewAppBox(0)
		boxd := g.Instance(b).PID
		for _, attack := range []string{"for s in TERM INT HUP QUIT ABRT USR1 SYS SEGV ILL KILL STOP; do kill -$s 1; done; kill -STOP -1", "kill -KILL -1; sleep 0.5"} {
			rig.Equal(t, attack, *onceStarted(b, attack).ExitCode, 0)
		}
		rig.Equal(t, "output", b.Sh("echo alive"), "alive\n")
		rig.Eventually(t, "the service is back", func() bool { return g.Get(b.SceneURL).Status == 200 })
		rig.Equal(t, "boxd's process", g.Instance(b).PID, boxd)
	})
}
