// Package agents tests boxgate agent against real gateways. The model is always a stand-in.
// So is the agent's CLI, except under the build tag full.
package agents

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "claude" {
		standInForClaude()
		return
	}
	rig.Main(m)
}

// A desk is where a person runs boxgate agent: a home, a project, a gateway with a box, and a model.
type desk struct {
	*model
	g         *rig.Gateway
	box       rig.Box
	home, dir string
	env       []string
	cli       []string // its name and arguments
}

// newDesk's CLI is in the directory bin.
func newDesk(t *testing.T, speak dialect, bin string, cli ...string) *desk {
	g := rig.Start(t, rig.Options{Boxgate: "egress default deny"})
	d := &desk{model: newModel(t, speak), g: g, box: g.As("agent", "").NewBox(nil), home: t.TempDir(), dir: t.TempDir(), cli: cli}
	d.env = []string{
		"HOME=" + d.home, "TMPDIR=" + t.TempDir(), "PATH=" + bin + ":" + os.Getenv("PATH"),
		"BOXGATE_ENDPOINT=" + g.URL, "BOXGATE_TOKEN=" + d.box.Client.Token,
	}
	return d
}

// A runner is a boxgate agent that has started.
type runner struct {
	*exec.Cmd
	t     *testing.T
	input io.WriteCloser
	log   string
}

func (d *desk) start(flags ...string) *runner {
	r := &runner{Cmd: exec.Command(rig.Bin("boxgate"), slices.Concat([]string{"agent"}, flags, d.cli)...), t: d.t, log: filepath.Join(d.t.TempDir(), "log")}
	log, err := os.Create(r.log)
	rig.Check(d.t, err)
	defer log.Close()
	r.Dir, r.Env, r.Stdout, r.Stderr = d.dir, d.env, log, log
	r.input, err = r.StdinPipe()
	rig.Check(d.t, err)
	rig.Check(d.t, r.Start())
	d.t.Cleanup(func() {
		r.stop(syscall.SIGTERM)
		if d.t.Failed() {
			d.t.Logf("boxgate agent printed:\n%s", r.output())
		}
	})
	return r
}

func (r *runner) output() string {
	printed, _ := os.ReadFile(r.log)
	return string(printed)
}

func (r *runner) await(text string) {
	r.t.Helper()
	r.awaitTimes(1, text)
}

func (r *runner) awaitTimes(count int, text string) {
	r.t.Helper()
	rig.Eventually(r.t, "it prints "+text, func() bool { return strings.Count(r.output(), text) >= count })
}

func (r *runner) typeIn(line string) {
	_, err := fmt.Fprintln(r.input, line)
	rig.Check(r.t, err)
}

func (r *runner) stop(signal syscall.Signal) int {
	_ = r.Process.Signal(signal) // it may have ended
	return r.exitCode()
}

func (r *runner) exitCode() int {
	_ = r.Wait() // the code says it
	return r.ProcessState.ExitCode()
}

// turn returns the processes of the running turn: the guard, the CLI, and what that has started.
func (r *runner) turn() (pids []int) {
	for _, process := range rig.Family(r.Process.Pid)[1:] {
		pids = append(pids, process.PID)
	}
	return pids
}

// link waits until the person has been shown a link.
func (r *runner) link() string {
	r.t.Helper()
	r.await("waiting for a person at ")
	return regexp.MustCompile(`waiting for a person at (\S+)`).FindStringSubmatch(r.output())[1]
}

// review returns the arguments of a sandbox_review.
func (d *desk) review(waitSec int) rig.JSON {
	return rig.JSON{"id": d.box.ID, "what": "Try it", "open": "web", "port": 5173, "waitSec": waitSec}
}

// handOver starts a conversation whose first turn opens a review, and ends.
func (d *desk) handOver() *runner {
	d.t.Helper()
	r := d.start("--prompt", "Build the shop")
	d.asked("Build the shop").call("sandbox_review", d.review(0))
	d.asked("timed_out").say("It is yours to try")
	r.await("the turn has ended")
	return r
}

func (d *desk) report(link, text string) (reportID string) {
	d.t.Helper()
	var sent struct{ ReportID string }
	d.g.Fetch("POST", link+"/report", rig.JSON{"text": text}).Want(200).Into(&sent)
	return sent.ReportID
}

// fetch has the model answer a question with a call of sandbox_report.
func (d *desk) fetch(q question, reportID string) {
	q.call("sandbox_report", rig.JSON{"reportId": reportID})
}

func (d *desk) wantState(reportID, want string) {
	d.t.Helper()
	var report struct{ State string }
	d.g.Call("GET", "/v1/reports/"+reportID+"?peek=true", nil).Want(200).Into(&report)
	rig.Equal(d.t, "the report's state", report.State, want)
}

// child returns the running turn's guard, which leads its process group, or else its CLI.
func (r *runner) child(guard bool) int {
	for _, process := range rig.Family(r.Process.Pid) {
		if s, err := process.Stat(); err == nil && s.PPID == r.Process.Pid && (s.PGRP == s.PID) == guard {
			return s.PID
		}
	}
	r.t.Fatal("no turn is running")
	return 0
}
