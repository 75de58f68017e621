package tests

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestExec(t *testing.T) {
	g := start(t, rig.Options{})
	shared := g.NewBox(JSON{"env": JSON{"A": "box", "B": "box"}})
	shared.Sh("mkdir sub")
	for name, c := range map[string]struct {
		request        JSON
		stdout, stderr string
		code           int
		signal         string
	}{
		"both outputs and the code": {request: JSON{"cmd": "echo out; echo err >&2; exit 3"}, stdout: "out\n", stderr: "err\n", code: 3},
		"bash, in /work":            {request: JSON{"cmd": "[[ $BASH ]] && pwd"}, stdout: "/work\n"},
		"a relative cwd":            {request: JSON{"cmd": "pwd", "cwd": "sub"}, stdout: "/work/sub\n"},
		"env over the box's":        {request: JSON{"cmd": `echo "$A $B $HOME"`, "env": JSON{"B": "$(own)", "HOME": "/tmp"}}, stdout: "box $(own) /tmp\n"},
		"no input":                  {request: JSON{"cmd": "cat"}},
		"a signal":                  {request: JSON{"cmd": "kill -SEGV $$"}, code: 139, signal: "SIGSEGV"},
		"bytes that are not UTF-8":  {request: JSON{"cmd": `printf 'a\xffb\0'`}, stdout: "a\uFFFDb\x00"},
		"output by its name":        {request: JSON{"cmd": "echo 1; echo 2 >/dev/stdout"}, stdout: "1\n2\n"},
		"a closed pipe":             {request: JSON{"cmd": "yes | head -1"}, stdout: "y\n"},
		"the longest script":        {request: JSON{"cmd": "#" + strings.Repeat("x", 128<<10-2)}},
	} {
		t.Run(name, func(t *testing.T) {
			result := shared.With(g.For(t)).Exec(c.request)
			result.ExecID = ""
			rig.Equal(t, "result", result, rig.Result{Stdout: c.stdout, Stderr: c.stderr, ExitCode: &c.code, Signal: c.signal})
		})
	}
}

func TestExecRefusesBadInput(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	for field, request := range map[string]JSON{
		"cmd":          {},
		"NUL":          {"cmd": "echo \x00"},
		"131071":       {"cmd": strings.Repeat("x", 128<<10)},
		"/work/absent": {"cmd": "true", "cwd": "absent"},
		"env":          {"cmd": "true", "env": JSON{"A=B": ""}},
		"BASH_ENV":     {"cmd": "true", "env": JSON{"BASH_ENV": "$(true)"}},
		"timeoutSec":   {"cmd": "true", "timeoutSec": -1},
		"command":      {"cmd": "true", "command": "true"},
	} {
		b.Call("POST", "/exec", request).WantError(400, "invalid", field)
	}
}

func TestExecLeavesABackgroundChildRunning(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	b.Sh("kill -0 " + b.Sh("sleep 600 & echo $!"))
}

func TestTimeoutEndsTheWholeTree(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	b.Sh("sleep 601 &")
	result := b.Exec(JSON{"cmd": "sleep 600 & (sleep 600 &); setsid sleep 600 & set -m; sleep 600", "timeoutSec": 1})
	rig.Equal(t, "timedOut", result.TimedOut, true)
	rig.Equal(t, "signal", result.Signal, "SIGKILL")
	rig.Eventually(t, "only the other command's child is left", func() bool {
		return b.Sh(`cat /proc/*/cmdline 2>/dev/null | tr '\0' '\n' | grep -x '60[01]'`) == "601\n"
	})
}

func TestLongOutputKeepsBothEnds(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	whole := b.Exec(JSON{"cmd": "head -c 1048576 /dev/zero | tr '\\0' x"})
	rig.Equal(t, "length", len(whole.Stdout), 1<<20)
	rig.Equal(t, "truncated", whole.Truncated, false)

	const size = 80_000_000 // more than a log keeps
	result := b.Exec(JSON{"cmd": fmt.Sprintf("printf BEGIN; yes 界界 | head -c %d; printf END; exit 3", size-size%7)})
	rig.Equal(t, "code", *result.ExitCode, 3)
	rig.Equal(t, "truncated", result.Truncated, true)
	head, rest, _ := strings.Cut(result.Stdout, "\n[")
	count, tail, _ := strings.Cut(rest, " bytes left out]\n")
	rig.Equal(t, "bytes accounted for", len(head)+atoi(count)+len(tail), size-size%7+len("BEGINEND"))
	rig.Equal(t, "ends", head[:5]+tail[len(tail)-3:], "BEGINEND")
	rig.Lacks(t, result.Stdout, "\uFFFD")
}

func TestBackgroundCommandCanBeReadLater(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	started := b.Exec(JSON{"cmd": "echo first; until test -e go; do sleep 0.05; done; exit 7", "background": true})
	rig.Equal(t, "code while it runs", started.ExitCode, nil)
	var result rig.Result
	read := func() { b.Call("GET", "/exec/"+started.ExecID, nil).Want(200).Into(&result) }
	rig.Eventually(t, "its output shows", func() bool { read(); return result.Stdout == "first\n" })
	b.Sh("touch go")
	rig.Eventually(t, "it has ended", func() bool { read(); return result.ExitCode != nil })
	rig.Equal(t, "code", *result.ExitCode, 7)
	b.Call("GET", "/exec/unknown", nil).WantError(404, "not_found")
}

func TestSimultaneousCommandsKeepTheirOwnOutput(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	var all sync.WaitGroup
	for i := range 200 {
		all.Go(func() {
			reply := b.Call("POST", "/exec", JSON{"cmd": fmt.Sprintf("echo %d; exit %[1]d", i)})
			rig.Contains(t, reply.Body, fmt.Sprintf(`"exitCode":%d,`, i), fmt.Sprintf(`"stdout":"%d\n"`, i))
		})
	}
	all.Wait()
}

func TestTimeoutStandsStillInAFrozenBox(t *testing.T) {
	asEachUser(t, rig.Options{}, func(t *testing.T, g *rig.Gateway) {
		b := g.NewBox(nil)
		const timeout = 8 * time.Second
		job := b.Exec(JSON{"cmd": "sleep 600", "background": true, "timeoutSec": timeout.Seconds()})
		b.Freeze()
		time.Sleep(timeout + time.Second)
		b.Sh("sleep 0.2")
		rig.Contains(t, b.Call("GET", "/exec/"+job.ExecID, nil).Body, `"exitCode":null`)
	})
}
