package direct

import (
	"context"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/boxgate/boxgate/internal/boxd"
)

// inherited are the variables that a script gets of the gateway's, which may hold its own secrets. A login shell sets the rest.
var inherited = []string{"PATH", "HOME", "USER", "LOGNAME", "LANG", "XDG_RUNTIME_DIR", "DOCKER_HOST", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}

// lastWords is how long a script's output is waited for while something that it has left running holds the pipe.
const lastWords = 200 * time.Millisecond

// RunScript runs bash -lc in a directory. If ctx ends first it ends all that the script has started; otherwise that stays.
func RunScript(ctx context.Context, id, script, dir string, vars map[string]string, output io.Writer) (exitCode int, _ error) {
	var env []string
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range vars {
		env = append(env, name+"="+value)
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return 0, err
	}
	defer null.Close()
	reader, writer, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	h := newHost(id)
	_, exited, err := h.Spawn(boxd.Program{Path: "/bin/bash", Args: []string{"bash", "-lc", "--", script}, Env: env, Dir: dir}, [3]*os.File{null, writer, writer})
	writer.Close()
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		defer reader.Close()
		_, _ = io.Copy(output, reader)
	}()
	if err != nil {
		return 0, err
	}
	var status syscall.WaitStatus
	select {
	case status = <-exited:
	case <-ctx.Done():
		h.SignalTree(0, 0, syscall.SIGKILL)
		err = ctx.Err()
	}
	select {
	case <-drained:
	case <-time.After(lastWords):
	}
	return boxd.ExitCode(status), err
}

// EndScript ends what an earlier process of the gateway's has left of a script that it ran under that id.
func EndScript(id string) { newHost(id).SignalTree(0, 0, syscall.SIGKILL) }
