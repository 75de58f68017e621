package agents

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

const repeat = "This is a repeat"

// wantIdle shows that no turn was due: a prompt that is typed now is the next that the model hears.
func (d *desk) wantIdle(r *runner) question {
	d.t.Helper()
	turns, prompt := strings.Count(r.output(), "the turn has ended"), "Anything else? "+rand.Text()
	r.typeIn(prompt)
	q := d.asked(prompt)
	q.say("No")
	r.awaitTimes(turns+1, "the turn has ended")
	return q
}

func awaitEnd(t *testing.T, pids []int) {
	t.Helper()
	rig.Eventually(t, "the turn's processes have ended", func() bool { return !slices.ContainsFunc(pids, rig.Alive) })
}

func TestReportResumesTheConversation(t *testing.T) { reportResumes(t, newQuickDesk(t)) }

func reportResumes(t *testing.T, d *desk) {
	r := d.handOver()
	id := d.report(r.link(), "The button is grey 灰")
	q := d.asked("Build the shop", "It is yours to try", "Call sandbox_report with reportId "+id)
	rig.Lacks(t, q.body, repeat, "sandbox_pull")
	for _, process := range rig.Family(r.Process.Pid) {
		line, _ := process.CmdLine() // it may have ended
		rig.Lacks(t, strings.Join(line, " "), d.box.Client.Token)
	}
	d.wantState(id, "new")
	d.fetch(q, id)
	q = d.asked("The button is grey 灰")
	d.wantState(id, "fetched")
	q.say("It is blue now")
	r.await("report " + id + " is marked read")
	d.wantState(id, "read")
	rig.Equal(t, "times that the first answer was shown", strings.Count(r.output(), "It is yours to try"), 1)
	rig.Contains(t, r.output(), "It is blue now")
	rig.Equal(t, "the exit code", r.stop(syscall.SIGINT), 130)

	r = d.start("--prompt", "Build the shop", "--local-files")
	r.await("is not sent again")
	rig.Contains(t, d.wantIdle(r).body, "It is blue now", "sandbox_pull")
}

func TestReportWithinATurnNeedsNoOther(t *testing.T) { reportWithinATurn(t, newQuickDesk(t)) }

func reportWithinATurn(t *testing.T, d *desk) {
	r := d.start()
	r.typeIn("Build the shop")
	d.asked("Build the shop").call("sandbox_review", d.review(1800))
	id := d.report(r.link(), "The button is grey")
	d.asked("The button is grey").say("It is blue now")
	r.await("report " + id + " is marked read")
	rig.Lacks(t, d.wantIdle(r).body, "Call sandbox_report with reportId")
}

func TestFailedTurnIsRepeatedAndSaysSo(t *testing.T) { failedTurnIsRepeated(t, newQuickDesk(t)) }

func failedTurnIsRepeated(t *testing.T, d *desk) {
	r := d.handOver()
	id := d.report(r.link(), "The button is grey")
	d.fetch(d.asked(id), id)
	d.asked("The button is grey").refuse()
	d.asked(repeat, "It is yours to try")
	rig.Contains(t, r.output(), "the turn failed", "repeating report "+id)
	d.wantState(id, "fetched")

	turn := r.turn()
	rig.Check(t, syscall.Kill(r.child(false), syscall.SIGKILL))
	awaitEnd(t, turn)
	d.fetch(d.asked(repeat, "It is yours to try"), id)
	d.asked().say("It is blue now")
	r.await("report " + id + " is marked read")
}

func TestKilledRunnerIsPickedUp(t *testing.T) { killedRunnerIsPickedUp(t, newQuickDesk(t)) }

func killedRunnerIsPickedUp(t *testing.T, d *desk) {
	r := d.start("--prompt", "Build the shop")
	d.asked("Build the shop").call("sandbox_review", d.review(1800))
	link, turn := r.link(), r.turn()
	r.stop(syscall.SIGKILL)
	awaitEnd(t, turn)
	r = d.start("--prompt", "Build the shop")
	d.asked(repeat, "Try it").say("It is yours to try")
	r.await("the turn has ended")
	rig.Contains(t, r.output(), "its last turn was cut off", "repeating the prompt")

	id := d.report(link, "The button is grey")
	d.fetch(d.asked(id), id)
	d.asked("The button is grey")
	turn = r.turn()
	r.stop(syscall.SIGKILL)
	r = d.start("--prompt", "Build the shop")
	q := d.asked("It is yours to try", repeat+": you may have seen this report")
	rig.Equal(t, "whether any of the orphaned turn still runs", slices.ContainsFunc(turn, rig.Alive), false)
	rig.Contains(t, r.output(), "repeating report "+id)
	d.fetch(q, id)
	d.asked().say("It is blue now")
	r.await("report " + id + " is marked read")
}

func TestReportWaitsBehindARunningTurn(t *testing.T) {
	d := newQuickDesk(t)
	r := d.handOver()
	r.typeIn("Write the README")
	r.typeIn("And a licence")
	busy := d.asked("Write the README")
	id := d.report(r.link(), "The button is grey")
	busy.say("The README is written")
	q := d.asked("The README is written", id)
	rig.Lacks(t, q.body, "And a licence", repeat)
	d.fetch(q, id)
	d.asked("The button is grey").say("It is blue now")
	d.asked("And a licence").say("Added")
	d.wantState(id, "read")
}

func TestReportThatArrivesWhileNoRunnerDoes(t *testing.T) {
	d := newQuickDesk(t)
	r := d.handOver()
	r.stop(syscall.SIGKILL)
	id := d.report(r.link(), "The button is grey")
	d.wantIdle(d.start("--name", "another"))
	r = d.start()
	rig.Check(t, r.input.Close())
	q := d.asked("It is yours to try", id)
	rig.Lacks(t, q.body, repeat, "Anything else?")
	d.fetch(q, id)
	d.asked("The button is grey").say("It is blue now")
	r.await("is marked read")
}

func TestReportThatSomeoneElseFetchedIsStillDelivered(t *testing.T) {
	d := newQuickDesk(t)
	r := d.handOver()
	r.typeIn("Write the README")
	busy := d.asked("Write the README")
	id := d.report(r.link(), "The button is grey")
	d.g.Call("GET", "/v1/reports/"+id, nil).Want(200)
	busy.say("The README is written")
	d.asked("Call sandbox_report with reportId " + id)
	d.wantState(id, "fetched")
}

func TestTriesAreBoundedAcrossRestarts(t *testing.T) {
	d := newQuickDesk(t)
	r := d.handOver()
	id := d.report(r.link(), "The button is grey")
	d.asked(id).say("I will not fetch it")
	d.asked(repeat)
	r.stop(syscall.SIGKILL)
	r = d.start()
	d.asked(repeat).refuse()
	r.await("report " + id + " is set aside after 3 tries")
	d.wantIdle(r)
	r.stop(syscall.SIGTERM)

	r = d.start()
	r.await("is set aside")
	d.wantIdle(r)
	d.wantState(id, "new")
	r.stop(syscall.SIGTERM)

	r = d.start("--retry")
	q := d.asked()
	rig.Equal(t, "repeats announced", strings.Count(q.body, repeat), 3)
	rig.Contains(t, r.output(), "repeating report "+id)
	d.fetch(q, id)
	d.asked("The button is grey").say("It is blue now")
	r.await("is marked read")
}

func TestGatewayRestartsLoseAndRepeatNothing(t *testing.T) {
	d := newQuickDesk(t)
	r := d.handOver()
	d.g.Signal(syscall.SIGKILL)
	r.await("trying until it answers")
	d.g.Run()
	id := d.report(r.link(), "The button is grey")
	d.fetch(d.asked(id), id)
	q := d.asked("The button is grey")

	// The turn ends well, but the runner dies before it can tell the gateway.
	d.g.Signal(syscall.SIGKILL)
	q.say("It is blue now")
	r.awaitTimes(2, "the turn has ended")
	r.stop(syscall.SIGKILL)
	d.g.Run()
	r = d.start()
	r.await("report " + id + " is marked read")
	rig.Lacks(t, d.wantIdle(r).body, repeat)
}

func TestHandBackResumesTheConversation(t *testing.T) {
	d := newQuickDesk(t)
	r := d.start("--prompt", "Pay the bill")
	d.asked("Pay the bill").call("sandbox_takeover", rig.JSON{"id": d.box.ID, "what": "Sign in", "waitSec": 0})
	d.asked("timed_out").say("Over to you")
	rig.Contains(t, r.link(), d.box.ID)
	person := d.box.With(d.g.As("human", ""))
	person.Call("POST", "/takeover", nil).Want(200)
	person.Call("POST", "/takeover/handback", rig.JSON{"message": "Signed in"}).Want(200)
	q := d.asked("Call sandbox_report")
	d.fetch(q, regexp.MustCompile(`with reportId ([\w-]+),`).FindStringSubmatch(q.body)[1])
	d.asked("Signed in").say("Paid")
	r.await("is marked read")
}

func TestOnlyOneRunsAConversation(t *testing.T) {
	d := newQuickDesk(t)
	first := d.start("--prompt", "Build the shop")
	d.asked("Build the shop")
	second := d.start()
	rig.Equal(t, "the second's exit code", second.exitCode(), 1)
	rig.Contains(t, second.output(), "running already")

	// Even an orphan that has outlived its guard keeps the conversation.
	turn, guard := first.turn(), first.child(true)
	rig.Check(t, syscall.Kill(guard, syscall.SIGKILL))
	first.stop(syscall.SIGKILL)
	third := d.start()
	rig.Equal(t, "the third's exit code", third.exitCode(), 1)
	rig.Check(t, syscall.Kill(-guard, syscall.SIGKILL))
	awaitEnd(t, turn)
	d.wantIdle(d.start())
}

func TestOnlyASessionWithoutAFinishedTurnIsReplaced(t *testing.T) {
	d := newQuickDesk(t)
	loseSession := func() {
		sessions, _ := filepath.Glob(filepath.Join(d.home, "session-*"))
		rig.Check(t, os.Remove(sessions[0]))
	}
	r := d.start("--prompt", "Build the shop")
	d.asked("Build the shop").refuse()
	r.await("the turn failed")
	loseSession()
	d.wantIdle(r)
	rig.Contains(t, r.output(), "starting another")
	loseSession()
	r.typeIn("Go on")
	r.awaitTimes(2, "the turn failed")
	rig.Equal(t, "sessions begun", strings.Count(r.output(), "claude's session is"), 2)
}

func TestRevokedTokenEndsTheRunner(t *testing.T) {
	d := newQuickDesk(t)
	var token struct{ ID, Token string }
	d.g.Call("POST", "/v1/tokens", rig.JSON{"name": "brief", "role": "agent"}).Want(201).Into(&token)
	d.env = append(d.env, "BOXGATE_TOKEN="+token.Token)
	r := d.start("--prompt", "Build the shop")
	q := d.asked("Build the shop")
	d.g.Call("DELETE", "/v1/tokens/"+token.ID, nil)
	q.say("Built")
	rig.Equal(t, "the exit code", r.exitCode(), 1)
	rig.Contains(t, r.output(), "401 unauthenticated")
}
