// Package cli tests the built boxgate command against real gateways and boxes.
package cli

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func options(lines ...string) rig.Options {
	return rig.Options{Boxgate: strings.Join(append(lines, "egress default deny"), "\n")}
}

// A user runs boxgate in a directory of its own, with a box named.
type user struct {
	t   *testing.T
	g   *rig.Gateway
	box rig.Box
	dir string
	env []string
}

func newUser(t *testing.T, lines ...string) *user {
	t.Parallel()
	g := rig.Start(t, options(lines...))
	box := g.NewBox(nil)
	return &user{t, g, box, t.TempDir(), []string{"BOXGATE_ENDPOINT=" + g.URL, "BOXGATE_TOKEN=" + g.Token, "BOXGATE_BOX=" + box.ID}}
}

func (u *user) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(u.t.Context(), rig.Patience)
	u.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, rig.Bin("boxgate"), args...)
	cmd.Dir, cmd.Env = u.dir, u.env
	return cmd
}

// A run is a command that has started, with what it has printed so far.
type run struct {
	*exec.Cmd
	t *testing.T

	mu      sync.Mutex // guards printed
	printed bytes.Buffer
}

func (u *user) start(stdin io.Reader, args ...string) *run {
	r := &run{Cmd: u.command(args...), t: u.t}
	r.Stdin, r.Stdout, r.Stderr = stdin, r, r
	rig.Check(u.t, r.Start())
	return r
}

func (r *run) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.printed.Write(p)
}

func (r *run) output() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.printed.String()
}

func (r *run) await(text string) {
	r.t.Helper()
	rig.Eventually(r.t, "it prints "+text, func() bool { return strings.Contains(r.output(), text) })
}

// exits waits for the command's end, and returns its output.
func (r *run) exits(code int) string {
	r.t.Helper()
	if err := r.Wait(); r.ProcessState.ExitCode() != code {
		r.t.Fatalf("%v: got %v, want the code %d:\n%.2000s", r.Args[1:], err, code, r.output())
	}
	return r.output()
}

func (u *user) run(code int, args ...string) string {
	u.t.Helper()
	return u.start(nil, args...).exits(code)
}

func (u *user) write(name, content string) {
	rig.Check(u.t, os.MkdirAll(filepath.Dir(filepath.Join(u.dir, name)), 0o755))
	rig.Check(u.t, os.WriteFile(filepath.Join(u.dir, name), []byte(content), 0o644))
}

func (u *user) read(name string) string {
	content, err := os.ReadFile(filepath.Join(u.dir, name))
	rig.Check(u.t, err)
	return string(content)
}
