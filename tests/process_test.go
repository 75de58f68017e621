package tests

import (
	"encoding/base64"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

type piece struct {
	Stream, Text, Base64 string
	Offset, Next, Size   int
	Process              *rig.Result
}

func logOf(b rig.Box, execID, query string) (p piece) {
	b.Client.T.Helper()
	b.Call("GET", "/exec/"+execID+"/log?"+query, nil).Want(200).Into(&p)
	return p
}

func awaitOutput(b rig.Box, execID, text string) {
	b.Client.T.Helper()
	rig.Eventually(b.Client.T, "the output has "+text, func() bool { return strings.Contains(logOf(b, execID, "").Text, text) })
}

func TestOutputStreamsInWholeCharactersWhileInputComes(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	rig.Equal(t, "stdin", b.Exec(JSON{"cmd": "wc -c", "stdin": strings.Repeat("x", 500_000)}).Stdout, "500000\n")
	b.Exec(JSON{"cmd": "true", "stdin": strings.Repeat("x", 500_000)})

	job := b.Exec(JSON{"cmd": `printf 'a\xe7\x95'; read x; printf '\x8c'; echo $x >&2; cat; exit 3`, "background": true, "keepStdin": true})
	seen, code := map[string]string{}, 0
	for p := range rig.Lines[piece](b, "/exec/"+job.ExecID+"/stream") {
		rig.Equal(t, "bytes that are not text", p.Base64, "")
		seen[p.Stream] += p.Text
		switch {
		case p.Text == "a":
			b.Post("/exec/"+job.ExecID+"/input", JSON{"text": "typed\nrest", "end": true})
		case p.Process != nil && p.Process.ExitCode != nil:
			code = *p.Process.ExitCode
		}
	}
	rig.Equal(t, "what was streamed", []any{seen["stdout"], seen["stderr"], code}, []any{"a界rest", "typed\n", 3})
	b.Call("POST", "/exec/"+job.ExecID+"/input", JSON{"text": "late"}).WantError(409, "conflict")
}

func TestTheWholeLogCanBeFetchedExactly(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	long := b.Exec(JSON{"cmd": "yes 界界界 | head -c 20000000; printf END; exit 3", "maxOutput": 100})
	rig.Contains(t, long.Stdout, "bytes left out]", "END")
	whole := b.Call("GET", "/exec/"+long.ExecID+"/output", nil).Want(200).Body
	rig.Equal(t, "the whole log is right", whole == strings.Repeat("界界界\n", 2_000_000)+"END", true)
	rig.Equal(t, "the tail", logOf(b, long.ExecID, "offset=-4").Text, "\nEND")
	page := logOf(b, long.ExecID, "limit=8")
	rig.Equal(t, "a page", []any{page.Text, page.Next, page.Size}, []any{"界界", 6, 20_000_003})

	binary := b.Exec(JSON{"cmd": `printf 'a\xff\0' >&2`})
	rig.Equal(t, "exact bytes", b.Call("GET", "/exec/"+binary.ExecID+"/output?stream=stderr", nil).Body, "a\xff\x00")
	rig.Equal(t, "in a page", logOf(b, binary.ExecID, "stream=stderr").Base64, base64.StdEncoding.EncodeToString([]byte("a\xff\x00")))
}

func TestABackgroundServerOutlivesAFreezeAndTheGateway(t *testing.T) {
	asEachUser(t, rig.Options{}, func(t *testing.T, g *rig.Gateway) {
		b := g.NewBox(nil)
		listening := func(query string) string { return b.Call("GET", "/preview/ports/3000"+query, nil).Want(200).Body }
		rig.Contains(t, listening(""), `"listening":false`)
		job := b.Exec(JSON{"cmd": "sleep 0.2; setsid app serve 127.0.0.1:3000 & wait", "background": true, "note": "the app"})
		rig.Contains(t, listening("?waitSec=60"), `"listening":true`)
		url := b.Declare(JSON{"port": 3000}).URL
		b.Freeze()
		g.Signal(syscall.SIGKILL)
		g.Run()

		rig.Contains(t, b.Call("GET", "/preview/ports", nil).Body, fmt.Sprintf(`{"port":3000,"listening":true,"url":%q}`, url))
		rig.Equal(t, "state after the ports were listed", b.Look().State, "frozen")
		rig.Contains(t, b.Call("GET", "/exec", nil).Want(200).Body, job.ExecID, `"note":"the app"`, `"exitCode":null`)
		g.Get(url).Want(200)
		rig.Contains(t, b.Call("DELETE", "/exec/"+job.ExecID, nil).Want(200).Body, `"signal":"SIGTERM"`)
		rig.Contains(t, listening(""), `"listening":false`)
	})
}

func TestWaitingAndStopping(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	job := b.Exec(JSON{"cmd": "trap 'echo interrupted' INT; trap '' TERM; echo once >> runs; echo up; while :; do sleep 0.05; done", "waitSec": 1})
	rig.Equal(t, "code after the wait", job.ExitCode, nil)
	awaitOutput(b, job.ExecID, "up")
	b.Call("DELETE", "/exec/"+job.ExecID+"?signal=SIGNONE", nil).WantError(400, "invalid", "SIGNONE")
	b.Call("DELETE", "/exec/"+job.ExecID+"?signal=SIGINT", nil).Want(200)
	awaitOutput(b, job.ExecID, "interrupted")
	waited := rig.Later(func() string { return b.Call("GET", "/exec/"+job.ExecID+"?waitSec=100", nil).Body })
	b.Call("DELETE", "/exec/"+job.ExecID, nil).Want(200)
	rig.Contains(t, waited(), `"exitCode":137`, `"signal":"SIGKILL"`)
	rig.Equal(t, "runs", b.Sh("cat runs"), "once\n")
}

func TestATerminalIsRealAndCanBeRejoined(t *testing.T) {
	g := start(t, rig.Options{Boxgate: "spawn deny git push"})
	b := g.NewBox(nil)
	shell := b.Exec(JSON{"terminal": JSON{"cols": 100, "rows": 30}}).ExecID
	typeIn := func(text string) rig.Reply { return b.Call("POST", "/exec/"+shell+"/input", JSON{"text": text}) }
	typeIn("tty; stty size\n").Want(200)
	awaitOutput(b, shell, "30 100\r\n")
	b.Post("/exec/"+shell+"/resize", JSON{"cols": 120, "rows": 40})
	typeIn("stty size; git push\n").Want(200)
	awaitOutput(b, shell, "Operation not permitted")
	typeIn("sh -c 'echo sleep$((1+1)); exec sleep 600'\n").Want(200)
	awaitOutput(b, shell, "sleep2")
	typeIn("\x03").Want(200)
	awaitOutput(b, shell, "^C")

	human := b.With(g.As("human", ""))
	human.Post("/takeover", JSON{})
	typeIn("touch typed\n").WantError(423, "box_taken_over")
	b.Call("POST", "/exec/"+shell+"/resize", JSON{"cols": 1, "rows": 1}).WantError(423, "box_taken_over")
	b.Call("DELETE", "/exec/"+shell, nil).WantError(423, "box_taken_over")
	human.Call("DELETE", "/takeover", nil).Want(200)

	g.Signal(syscall.SIGKILL)
	g.Run()
	var screen strings.Builder
	typeIn("exit 5\n").Want(200)
	for p := range rig.Lines[piece](b, "/exec/"+shell+"/stream") {
		screen.WriteString(p.Text)
	}
	rig.Contains(t, screen.String(), "/dev/pts/", "30 100", "40 120", "exit 5")
	rig.Equal(t, "code", *b.Await(shell).ExitCode, 5)
	rig.Equal(t, "typed during the takeover", b.Succeeds("test -e typed"), false)
}

func TestAWatchedTerminalLetsItsBoxFreeze(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(JSON{"idleFreezeSec": 1})
	shell := b.Exec(JSON{"terminal": JSON{"cols": 80, "rows": 24}}).ExecID
	screen := rig.Lines[piece](b, "/exec/"+shell+"/stream")
	b.AwaitState("frozen")
	b.Post("/exec/"+shell+"/input", JSON{"text": "echo $((6*7)); exit\n"})
	var shown strings.Builder
	for p := range screen {
		shown.WriteString(p.Text)
	}
	rig.Contains(t, shown.String(), "42\r\n")
}

// onceStarted runs a script that may kill the spawner, after that has reported its start.
func onceStarted(b rig.Box, script string) rig.Result {
	b.Client.T.Helper()
	job := b.Exec(JSON{"cmd": "read; " + script, "background": true, "keepStdin": true})
	b.Post("/exec/"+job.ExecID+"/input", JSON{"text": "\n"})
	return b.Await(job.ExecID)
}
