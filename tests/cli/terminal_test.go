package cli

import (
	"io"
	"os"
	"regexp"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/boxgate/boxgate/tests/rig"
)

// A terminal is a run on a real one, which the test types on.
type terminal struct {
	*run
	keyboard, tty *os.File
	before        *term.State
}

func (u *user) onTerminal(args ...string) terminal {
	keyboard, tty, err := pty.Open()
	rig.Check(u.t, err)
	u.t.Cleanup(func() { tty.Close(); keyboard.Close() })
	rig.Check(u.t, pty.Setsize(keyboard, &pty.Winsize{Rows: 30, Cols: 100}))
	before, err := term.GetState(int(tty.Fd()))
	rig.Check(u.t, err)
	r := &run{Cmd: u.command(args...), t: u.t}
	r.Stdin, r.Stdout, r.Stderr, r.SysProcAttr = tty, tty, tty, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	rig.Check(u.t, r.Start())
	go io.Copy(r, keyboard) //nolint:errcheck // it ends when the terminal is closed
	return terminal{r, keyboard, tty, before}
}

func (t terminal) press(keys string) {
	_, err := t.keyboard.WriteString(keys)
	rig.Check(t.t, err)
}

func (t terminal) exitsRestored(code int) {
	t.t.Helper()
	t.exits(code)
	after, err := term.GetState(int(t.tty.Fd()))
	rig.Check(t.t, err)
	rig.Equal(t.t, "the terminal's modes", after, t.before)
}

func TestTerminal(t *testing.T) {
	u := newUser(t)
	first := u.onTerminal("pty", "create", `trap 'stty size' WINCH; trap 'echo caught' INT; stty size; until test -e go; do sleep 0.02; done; read code; exit $code`)
	first.await("30 100")
	first.press("\x03") // in raw mode it is the box's to act on
	first.await("caught")
	rig.Check(t, pty.Setsize(first.keyboard, &pty.Winsize{Rows: 40, Cols: 120}))
	first.await("40 120")
	first.press("\x1d")
	first.exitsRestored(0)
	first.await("goes back")

	u.box.Sh("touch go")
	second := u.onTerminal("pty", "attach", regexp.MustCompile(`pty attach (\w+)`).FindStringSubmatch(first.output())[1])
	second.await("caught")
	second.press("7\r")
	second.exitsRestored(7)
}

func TestSecretPromptIsHidden(t *testing.T) {
	u := newUser(t)
	prompt := u.onTerminal("secrets", "set", "KEY")
	prompt.await("Value of KEY: ")
	prompt.press("hunter2hunter\r")
	prompt.exitsRestored(0)
	prompt.await("MASKED")
	rig.Lacks(t, prompt.output(), "hunter")
	rig.Equal(t, "its length", u.run(0, "bash", "--secret", "KEY", "echo ${#KEY}"), "13\n")

	left := u.onTerminal("secrets", "set", "OTHER")
	left.await("Value of OTHER: ")
	left.press("half\x03")
	left.exitsRestored(130)
}

func TestOnlyATerminalGetsBarsAndEscapedContent(t *testing.T) {
	u := newUser(t)
	u.write("file", "\x1b]0;title\a")
	rig.Equal(t, "on a pipe", u.run(0, "files", "upload", "file"), "/work/file (10 B)\n")
	u.onTerminal("files", "upload", "file").await("% |")
	rig.Equal(t, "on a pipe", u.run(0, "read", "file"), "1: \x1b]0;title\a\n")
	u.onTerminal("read", "file").await(`1: \x1b]0;title\a`)
}

func TestAPersonIsToldOfAPrompt(t *testing.T) {
	u := newUser(t, "spawn prompt touch")
	held := u.onTerminal("bash", "touch a")
	held.await("touch a waits for: boxgate approvals approve " + u.g.AwaitApproval().ID)
	u.g.Answer("approve", nil)
	held.exits(0)
}
