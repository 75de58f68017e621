package rig

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// A Server is a running boxgate serve. Its methods act as its owner.
type Server struct {
	Box
	Workspace, Said string
	// Stop interrupts it, and waits until it has ended well.
	Stop    func()
	Process *exec.Cmd
}

// ServeLocally runs a command that serves a working copy, on a free port, until the test ends.
func ServeLocally(t testing.TB, cmd *exec.Cmd) *Server {
	t.Helper()
	said, err := os.Create(t.TempDir() + "/stderr")
	Check(t, err)
	defer said.Close()
	stderr := func() string {
		text, _ := os.ReadFile(said.Name())
		return string(text)
	}
	cmd.Args, cmd.Stderr = append(cmd.Args, "--port", "0", "--output", "json"), said
	stdout, err := cmd.StdoutPipe()
	Check(t, err)
	Check(t, cmd.Start())
	s := &Server{Process: cmd, Stop: func() {
		if cmd.ProcessState == nil && (cmd.Process.Signal(syscall.SIGINT) != nil || cmd.Wait() != nil) {
			t.Errorf("boxgate serve has not ended well: %v\n%s", cmd.ProcessState, stderr())
		}
	}}
	t.Cleanup(s.Stop)
	var ready struct{ Endpoint, Workspace, TokenFile string }
	if err := json.NewDecoder(stdout).Decode(&ready); err != nil {
		t.Fatalf("boxgate serve has not started: %v\n%s", err, stderr())
	}
	token, err := os.ReadFile(ready.TokenFile)
	Check(t, err)
	route := Gateway{Addr: strings.TrimPrefix(ready.Endpoint, "http://")}
	s.Workspace, s.Said, s.Client = ready.Workspace, stderr(), Client{t, route.NewHTTPClient(), ready.Endpoint, strings.TrimSpace(string(token))}
	var page struct{ Boxes []Status }
	s.Client.Call("GET", "/v1/boxes", nil).Want(200).Into(&page)
	s.Status = page.Boxes[0]
	return s
}
