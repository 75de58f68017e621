package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/boxgate/boxgate/internal/client"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	inputChunk = 64 << 10
	// startGrace lets the reply to a start arrive after Ctrl-C: without its id, the command could not be stopped.
	startGrace = time.Second
)

var cwdFlag = flag{"cwd", "cwd", "", "the `directory` in the box (default /work)"}

var bashCommand = command{
	use: "bash <cmd>", short: "Run a command in a box, and exit with its code",
	long: "Output comes as it is written, and Ctrl-C stops the command. A pipe or file on stdin is its input.",
	example: `boxgate bash 'npm test'
boxgate bash 'psql app' < dump.sql
JOB=$(boxgate bash --background 'npm run build')`,
	flags: []flag{
		cwdFlag, envFlag, secretFlag,
		{"timeoutSec", "timeout", 0, "kill it after this many `seconds` (default 600, and none in the background)"},
		{"background", "background b", false, `print its id for "boxgate jobs", and do not wait`},
		{"noStdin", "no-stdin n", false, "give it no input"},
		{"note", "note", "", "what it is for, in a few words"},
	},
	run: runBash,
}

// withInterrupt returns a context that Ctrl-C ends. A second one ends the program.
func withInterrupt(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func stdinHasData() bool {
	stat, err := os.Stdin.Stat()
	return err == nil && stat.Mode()&fs.ModeCharDevice == 0 // not a terminal, nor /dev/null
}

func runBash(c *call) error {
	feeds := !take[bool](c, "noStdin") && stdinHasData()
	if c.fields["background"] == true {
		return startDetached.send(c)
	}
	signal.Ignore(syscall.SIGPIPE) // a closed output must stop the command too
	asked, release := withInterrupt(c.ctx)
	defer release()
	if isTerminal(os.Stderr) {
		go mentionApprovals(asked, c.gateway)
	}
	execID, err := start(asked, *c, feeds)
	if err != nil {
		return err
	}

	// Whatever ends wanted, with its cause, stops the command. Its last output is still shown.
	wanted, giveUp := context.WithCancelCause(c.ctx)
	defer giveUp(nil)
	defer context.AfterFunc(asked, func() { giveUp(interrupted) })()
	following, abandon := context.WithCancel(c.ctx)
	defer abandon()
	defer context.AfterFunc(wanted, func() {
		if err := c.gateway.Stop(following, execID); err != nil && following.Err() == nil {
			note("the command goes on as job %s, since it could not be stopped: %v", execID, err)
			abandon()
		}
	})()
	if feeds {
		go func() {
			if err := forwardInput(wanted, c.gateway, execID); err != nil {
				giveUp(fmt.Errorf("the command was stopped, since its input could not be sent: %w", err))
			}
		}()
	}

	var out outputs
	last, err := c.gateway.Follow(following, execID, 0, func(piece client.Piece) error {
		if !c.json() && out.write(piece) != nil {
			giveUp(brokenPipe)
		}
		return nil
	})
	if err != nil {
		return cmp.Or(context.Cause(wanted), fmt.Errorf("job %s may still be running: %w", execID, err))
	}
	return cmp.Or(context.Cause(wanted), c.finish(last), out.checkWhole())
}

// mentionApprovals tells a person why nothing seems to happen.
func mentionApprovals(ctx context.Context, gateway client.Client) {
	list, told := client.Request{Method: http.MethodGet, Path: "/v1/approvals", Query: url.Values{"box": {gateway.Box}}}, map[string]bool{}
	for ticks := time.Tick(2 * time.Second); ctx.Err() == nil; {
		<-ticks
		waiting, _ := client.Call[struct{ Approvals []struct{ ID, Input string } }](ctx, gateway, list) // the command reports an outage
		for _, approval := range waiting.Approvals {
			if !told[approval.ID] {
				told[approval.ID] = true
				note("%s waits for: boxgate approvals approve %s", approval.Input, approval.ID)
			}
		}
	}
}

var startDetached = command{route: postInBox + "/exec", show: value("execId")}

func start(asked context.Context, c call, keepStdin bool) (execID string, _ error) {
	var cancel context.CancelFunc
	c.ctx, cancel = context.WithCancel(c.ctx)
	defer cancel()
	defer context.AfterFunc(asked, func() { time.AfterFunc(startGrace, cancel) })()
	c.fields["waitSec"], c.fields["keepStdin"] = 0, keepStdin
	started, err := ask[client.Process](&c, startDetached.route)
	if err != nil && asked.Err() != nil {
		err = interrupted
	}
	return started.ExecID, err
}

// forwardInput is never waited for, so an input that stays open and idle holds nothing up.
func forwardInput(ctx context.Context, gateway client.Client, execID string) error {
	for buffer := make([]byte, inputChunk); ; {
		n, err := os.Stdin.Read(buffer)
		end := errors.Is(err, io.EOF)
		if err == nil || end {
			err = gateway.Input(ctx, execID, buffer[:n], end)
		}
		if problem.Is(err, problem.Conflict) { // the command wants no more
			return nil
		}
		if err != nil || end {
			return err
		}
	}
}

// finish reports how a command has ended.
func (c *call) finish(last client.Process) error {
	if !c.json() {
		return exitAs(last)
	}
	result := command{route: "GET " + client.ExecPath(last.ExecID), verdict: exitAsResult}
	return result.send(&call{options: c.options, ctx: c.ctx})
}
