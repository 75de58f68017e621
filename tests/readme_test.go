package tests

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

// The README's lines run against the shipped Caddyfile, with another port and data directory.
func TestQuickStart(t *testing.T) {
	t.Parallel()
	rig.Need(t, "curl")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(rig.Root(), name))
		rig.Check(t, err)
		return strings.NewReplacer(":8080", ":"+port, ".data", "data", "runtime local", "runtime local\negress default deny").Replace(string(content))
	}
	g := rig.Prepare(t, rig.Options{Unprivileged: true})
	rig.Check(t, os.WriteFile(g.Dir+"/Caddyfile", []byte(read("Caddyfile")), 0o644))
	rig.Check(t, os.Symlink(rig.Bin(""), g.Dir+"/bin"))
	rig.Check(t, listener.Close())
	g.Run()

	shell := exec.Command("bash", "-euc", regexp.MustCompile("(?s)```sh\n(export .*?)```").FindStringSubmatch(read("README.md"))[1])
	shell.Dir, shell.Env = g.Dir, []string{"PATH=" + os.Getenv("PATH"), "BOXGATE_ENDPOINT=http://localhost:" + port}
	output, err := shell.CombinedOutput()
	rig.Contains(t, string(output), "Hello from box ", "Open http://web-5173-")
	rig.Check(t, err)
}
