package tests

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/boxgate/boxgate/tests/rig"
)

// loneCaddy returns the built caddy in a directory without boxd.
func loneCaddy(t *testing.T) string {
	path := filepath.Join(rig.TempDir(t), "caddy")
	rig.Check(t, os.Link(rig.Bin("caddy"), path))
	return path
}

func TestCaddyIsItsOwnBoxd(t *testing.T) {
	asEachUser(t, rig.Options{Caddy: loneCaddy(t)}, func(t *testing.T, g *rig.Gateway) {
		b := g.NewAppBox(0)
		rig.Equal(t, "the first process", b.Sh(`tr '\0' ' ' </proc/1/cmdline`), "boxd boxd init ")
		b.Freeze()
		g.Get(b.SceneURL).Want(200)
	})
}

func TestFirstStartMakesTheAdminToken(t *testing.T) {
	g := start(t, rig.Options{})
	path := filepath.Join(g.DataDir(), "admin.token")
	info, err := os.Stat(path)
	rig.Check(t, err)
	rig.Equal(t, "mode", info.Mode().Perm(), 0o600)
	rig.Contains(t, g.Log(), path)
	rig.Lacks(t, g.Log(), g.Token)

	first := g.Client
	g.Signal(syscall.SIGINT)
	rig.Check(t, os.WriteFile(path, []byte("\uFEFF"+first.Token+"\r\n"), 0o600)) // as Notepad saves it
	g.Run()
	first.Call("GET", "/v1/boxes", nil).Want(200)

	g.Boxgate = "admin_token chosen-by-the-operator"
	reload(t, g)
	first.Call("GET", "/v1/boxes", nil).WantError(401, "unauthenticated")
	g.Token = "chosen-by-the-operator"
	g.Call("GET", "/v1/boxes", nil).Want(200)
}

func TestDataDirectoryMayHaveALongPath(t *testing.T) {
	t.Parallel()
	g := rig.Prepare(t, rig.Options{})
	long := filepath.Join(g.Dir, strings.Repeat("long ", 40))
	rig.Check(t, os.Mkdir(long, 0o755))
	rig.Check(t, os.Rename(g.Dir+"/Caddyfile", long+"/Caddyfile"))
	g.Dir = long
	g.Run()
	rig.Equal(t, "output", g.NewBox(nil).Sh("echo hello"), "hello\n")
}

func TestSecondGatewayIsRefused(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	output, err := g.RunCaddy("boxgate", "stop-all", "--data-dir", "data")
	if err == nil {
		t.Error("the data directory was opened twice")
	}
	rig.Contains(t, output, "another gateway is using")
	b.Sh("true")
}

func snapshot(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	rig.Check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		content, _ := os.ReadFile(path) // nothing, for a directory or a socket
		files[path] = fmt.Sprintf("%v %x", info.ModTime(), sha256.Sum256(content))
		return err
	}))
	return files
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	g := start(t, rig.Options{})
	g.As("agent", "")
	g.Signal(syscall.SIGINT)
	rig.Check(t, os.WriteFile(g.DataDir()+"/store/FORMAT", []byte("1000\n"), 0o600))
	before := snapshot(t, g.DataDir())

	output, err := g.RunCaddy("run")
	if err == nil {
		t.Error("the gateway ran")
	}
	rig.Contains(t, output, "has format 1000", "upgrade boxgate")
	rig.Equal(t, "the data directory", snapshot(t, g.DataDir()), before)
}

// withoutNamespaces returns a caddy command in a user namespace that may make no
// other. A real kernel then refuses the box, and the host's settings stay as they are.
// With appArmor, /proc/sys there is a stand-in that reads as Ubuntu's does.
func withoutNamespaces(g *rig.Gateway, appArmor bool, command string) *exec.Cmd {
	script := `echo 0 >/proc/sys/user/max_user_namespaces && exec ` + command
	if appArmor {
		script = `echo 1 >/proc/sys/user/max_user_namespaces && mount -t tmpfs none /proc/sys && mkdir /proc/sys/kernel &&
			echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns && exec unshare --map-user=1000 --map-group=1000 ` + command
	}
	cmd := g.Command()
	cmd.Path = rig.Need(g.T, "unshare")
	cmd.Args = []string{"unshare", "--map-root-user", "--mount", "sh", "-c", script}
	return cmd
}

func TestHostThatForbidsNamespacesStopsTheStart(t *testing.T) {
	t.Parallel()
	g := rig.Prepare(t, rig.Options{Unprivileged: true})
	for appArmor, fix := range map[bool]string{
		false: "sudo sysctl -w user.max_user_namespaces=",
		true:  "sudo " + g.Caddy + " boxgate apparmor",
	} {
		output, err := withoutNamespaces(g, appArmor, g.Caddy+" run").CombinedOutput()
		if err == nil {
			t.Error("the gateway ran without isolation")
		}
		rig.Contains(t, string(output), fix)
	}
}

func TestCheckOffersToInstallTheProfile(t *testing.T) {
	t.Parallel()
	g := rig.Prepare(t, rig.Options{Unprivileged: true})
	stubs := rig.TempDir(t)
	rig.Check(t, os.WriteFile(stubs+"/sudo", []byte("#!/bin/sh\necho \"sudo was asked for $*\"\n"), 0o755))
	for answer, wantRun := range map[string]bool{"y\n": true, "\n": false} {
		keyboard, terminal, err := pty.Open()
		rig.Check(t, err)
		defer keyboard.Close()
		defer terminal.Close()
		_, err = keyboard.WriteString(answer)
		rig.Check(t, err)
		cmd := withoutNamespaces(g, true, "env PATH="+stubs+" "+g.Caddy+" boxgate check")
		cmd.Stdin = terminal
		output, err := cmd.CombinedOutput()
		rig.Contains(t, string(output), "Run it now?")
		rig.Equal(t, "ran the command", strings.Contains(string(output), "sudo was asked for "+g.Caddy+" boxgate apparmor"), wantRun)
		rig.Equal(t, "succeeded", err == nil, wantRun)
	}
}
