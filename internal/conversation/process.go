package conversation

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// stopGrace is the time that a CLI has between SIGTERM and SIGKILL.
const stopGrace = 2 * time.Second

// A guard leads the process group of a turn, and ends that group when its input closes,
// which a killed runner's does too. It holds the conversation's lock until then.
type guard struct {
	*exec.Cmd
	input io.Closer
}

func startGuard(lock *os.File) (g guard, err error) {
	g.Cmd = exec.Command("/bin/sh", "-c", fmt.Sprintf(`trap '' HUP TERM; read -r _; kill -TERM 0; sleep %v; kill -KILL 0`, stopGrace.Seconds()))
	g.Env, g.ExtraFiles, g.SysProcAttr = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}, []*os.File{lock}, &syscall.SysProcAttr{Setpgid: true}
	if g.input, err = g.StdinPipe(); err != nil {
		return g, err
	}
	return g, g.Start()
}

// killAll ends the group at once. Its id is not reused before the guard has been waited for.
func (g guard) killAll() {
	_ = syscall.Kill(-g.Process.Pid, syscall.SIGKILL) // it may have ended itself
	_ = g.Wait()
}

// converse runs a CLI while talk writes its input and reads its output, and leaves nothing of its process group.
func converse(ctx context.Context, cmd *exec.Cmd, lock *os.File, complain func(line string), talk func(io.WriteCloser, *bufio.Reader) error) error {
	g, err := startGuard(lock)
	if err != nil {
		return err
	}
	defer g.killAll()
	defer context.AfterFunc(ctx, func() { g.input.Close() })()

	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, toStdout := io.Pipe()
	stderr, toStderr := io.Pipe()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = toStdout, toStderr, stopGrace // a child of its own may keep the pipes open
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{lock}, &syscall.SysProcAttr{Setpgid: true, Pgid: g.Process.Pid}
	if err := cmd.Start(); err != nil {
		return err
	}
	var readers errgroup.Group
	readers.Go(func() error {
		defer io.Copy(io.Discard, stdout) //nolint:errcheck // only so that the CLI can end
		defer g.input.Close()             // Gemini CLI does not end by itself
		return talk(stdin, bufio.NewReader(stdout))
	})
	readers.Go(func() error {
		for line := range lines(bufio.NewReader(stderr)) {
			complain(string(line))
		}
		return nil
	})
	exit := cmd.Wait()
	toStdout.Close()
	toStderr.Close()
	if err = readers.Wait(); errors.Is(err, errUnfinished) && exit != nil {
		return fmt.Errorf("%w (%w)", err, exit)
	}
	return err
}

// lines yields those that are not blank, however long.
func lines(r *bufio.Reader) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for {
			line, err := r.ReadBytes('\n')
			if line = bytes.TrimSpace(line); len(line) > 0 && !yield(line) || err != nil {
				return
			}
		}
	}
}
