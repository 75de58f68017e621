package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/boxgate/boxgate/internal/client"
	"github.com/boxgate/boxgate/internal/problem"
)

// resetModes undoes what a full-screen program that goes on in the box has set here:
// colours, a hidden cursor, the other screen, mouse reports, marked pastes and keypad codes.
const resetModes = "\x1b[0m\x1b[?25h\x1b[?1047l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?2004l\x1b[?1l\x1b>"

var (
	errDetached   = errors.New("detached")
	detachKeyFlag = flag{"detachKey", "detach-key", "ctrl-]", "the `key` that leaves the terminal running"}
)

var ptyCommands = command{use: "pty", short: "Work on terminals in a box", children: []command{
	{
		use: "create [cmd]", short: "Open a terminal with a shell or a command, and attach to it",
		long:    "Without a terminal on stdin, or with --output json, it only prints the id.",
		example: "boxgate pty create\nboxgate pty create 'vim src/app.js'",
		flags:   []flag{cwdFlag, envFlag, secretFlag, detachKeyFlag, {"detach", "detach d", false, "print its id, and do not attach"}},
		run:     createTerminal,
	},
	{
		use: "attach <execId>", short: "Attach to a terminal, and exit with its code when it ends", example: `boxgate pty attach "$ID"`,
		flags: []flag{detachKeyFlag, {"scrollback", "scrollback", 256 << 10, "how many `bytes` of earlier output to show"}},
		run: func(c *call) error {
			key, err := takeDetachKey(c)
			if err != nil {
				return err
			}
			p, err := c.gateway.Process(c.ctx, c.text("execId"))
			if err != nil {
				return err
			}
			if !p.Terminal {
				return fmt.Errorf(`%s has no terminal; "boxgate jobs logs" shows its output`, p.ExecID)
			}
			return attach(c, p.ExecID, -int64(max(take[int](c, "scrollback"), 1)), key)
		},
	},
	{use: "list", short: "List terminals", example: "boxgate pty list", run: listTerminals},
	{
		use: "kill <execId>", short: "End a terminal, and all that runs on it", example: `boxgate pty kill "$ID"`,
		flags: []flag{signalFlag}, route: deleteInBox + "/exec/{execId}",
	},
}}

func listTerminals(c *call) error {
	r, err := ask[reply](c, getInBox+"/exec")
	if err != nil {
		return err
	}
	terminals := slices.DeleteFunc(append([]reply{}, r.rows("processes")...), func(p reply) bool { return p["terminal"] != true })
	if c.json() {
		printJSON(reply{"processes": terminals})
	} else {
		printTable(terminals, "execId", "startedAt", "exitCode", "cmd")
	}
	return nil
}

func takeDetachKey(c *call) (byte, error) {
	name := take[string](c, "detachKey")
	key, ok := strings.CutPrefix(strings.ToUpper(name), "CTRL-")
	if !ok || len(key) != 1 || key[0] < '@' || key[0] > '_' {
		return 0, fmt.Errorf("--detach-key is such as ctrl-] or ctrl-q, not %q", name)
	}
	return key[0] - '@', nil
}

func createTerminal(c *call) error {
	key, err := takeDetachKey(c)
	if err != nil {
		return err
	}
	c.fields["terminal"] = terminalSize()
	if take[bool](c, "detach") || c.json() || !isTerminal(os.Stdin) {
		return startDetached.send(c)
	}
	started, err := ask[client.Process](c, startDetached.route)
	if err != nil {
		return err
	}
	return attach(c, started.ExecID, 0, key)
}

func terminalSize() map[string]int {
	cols, rows, err := term.GetSize(int(os.Stdin.Fd()))
	if err != nil || cols == 0 || rows == 0 {
		cols, rows = 80, 24
	}
	return map[string]int{"cols": cols, "rows": rows}
}

func makeRaw() (restore func(), _ error) {
	fd := int(os.Stdin.Fd())
	before, err := term.MakeRaw(fd)
	return func() { _ = term.Restore(fd, before) }, err // a terminal that has gone needs nothing
}

func attach(c *call, execID string, offset int64, detachKey byte) error {
	last, err := relay(c, execID, offset, detachKey)
	if err != nil && isTerminal(os.Stdout) {
		fmt.Println(resetModes)
	}
	if errors.Is(err, errDetached) {
		note(`detached; "boxgate pty attach %s" goes back`, execID)
		return nil
	} else if err != nil {
		return err
	}
	return exitAs(last)
}

// relay joins this terminal to the box's until that ends, or the person leaves.
func relay(c *call, execID string, offset int64, detachKey byte) (client.Process, error) {
	signalled, release := withInterrupt(c.ctx)
	defer release()
	ctx, leave := context.WithCancelCause(signalled)
	defer leave(nil)
	if isTerminal(os.Stdin) {
		restore, err := makeRaw()
		if err != nil {
			return client.Process{}, err
		}
		defer restore()
		defer keepSize(ctx, c.gateway, execID)()
	}

	// Keys wait in a queue, so that the detach key works while the box takes none.
	const queueLength = 1024
	typed := make(chan []byte, queueLength)
	go readKeys(typed, detachKey, leave)
	go func() {
		for keys := range typed {
			if keys == nil {
				leave(errDetached)
			} else if err := c.gateway.Input(ctx, execID, keys, false); err != nil && !problem.Is(err, problem.Conflict) { // which means that it has ended
				leave(err)
			}
		}
	}()
	last, err := c.gateway.Follow(ctx, execID, offset, new(outputs).write)
	switch {
	case err != nil && signalled.Err() != nil:
		err = interrupted
	case err != nil && ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	return last, err
}

// readKeys ends the queue with nil at the detach key, and leaves soon even if that is not reached.
func readKeys(typed chan<- []byte, detachKey byte, leave context.CancelCauseFunc) {
	defer close(typed)
	for buffer := make([]byte, inputChunk); ; {
		n, err := os.Stdin.Read(buffer)
		keys, _, detach := bytes.Cut(buffer[:n], []byte{detachKey})
		if len(keys) > 0 {
			typed <- bytes.Clone(keys)
		}
		if detach {
			time.AfterFunc(time.Second, func() { leave(errDetached) })
			typed <- nil
		}
		if detach || err != nil {
			return
		}
	}
}

// keepSize gives the box's terminal this one's size, now and whenever that changes.
func keepSize(ctx context.Context, gateway client.Client, execID string) (stop func()) {
	resize := func() { // if it fails, the stream or the next key says why
		_, _ = client.Call[reply](ctx, gateway, client.Request{Method: http.MethodPost, Path: client.ExecPath(execID) + "/resize", Body: terminalSize()})
	}
	changes := make(chan os.Signal, 1)
	signal.Notify(changes, syscall.SIGWINCH)
	resize()
	go func() {
		for range changes {
			resize()
		}
	}()
	return func() {
		signal.Stop(changes)
		close(changes)
	}
}
