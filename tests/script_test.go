package tests

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func summary(runs []rig.Run) (lines []string) {
	for _, run := range runs {
		lines = append(lines, run.Kind+" "+run.Status)
	}
	return lines
}

func TestAFailedSetupIsRetriedFromACleanCheckout(t *testing.T) {
	g := start(t, rig.Options{})
	source, agent := newRepo(g), g.As("agent", "")
	g.Call("PUT", "/v1/secrets/TOKEN", JSON{"value": "s3cret-token"}).Want(200)
	g.Call("PUT", "/v1/secrets/OTHER", JSON{"value": "KEY=value"}).Want(200)
	g.Register(JSON{"name": "app", "path": source}, JSON{"secrets": []string{"TOKEN"}, "archive": "test -e junk", "setup": `test ! -e junk -a ! -e ~/junk || exit 9
		test -e "$CC_ROOT_PATH/mended" && exit; touch junk ~/junk
		yes 界 | head -c 3000000; echo "$TOKEN"; cat "$CC_ROOT_PATH/.env" >&2; exit 3`})
	agent.Call("POST", "/v1/boxes", JSON{"repos": []string{"app"}, "env": JSON{"KEPT": "yes"}}).WantError(409, "space_failed", "exited with 3", "scripts_on_host", "[secret TOKEN]")
	run := g.Runs("app")[0]
	if !strings.HasSuffix(run.Output, "界\n[secret TOKEN]\n[secret OTHER]\n") || len(run.Output) > 64<<10 || len(run.Output) < 64<<10-3 || *run.ExitCode != 3 {
		t.Errorf("the run has code %d and %d bytes, ending in %q", *run.ExitCode, len(run.Output), run.Output[max(0, len(run.Output)-50):])
	}
	var space rig.Space
	agent.Call("GET", "/v1/spaces/"+run.SpaceID, nil).Want(200).Into(&space)
	rig.Equal(t, "the space's tail is the run's", space.Failure.Output == run.Output, true)

	writeFile(t, source+"/mended", "")
	g.As("human", "").Call("POST", "/v1/spaces/"+space.ID+"/retry", JSON{"waitSec": 60}).Want(200).Into(&space)
	rig.Equal(t, "runs", summary(g.Runs("app")), []string{"setup succeeded", "archive succeeded", "setup failed"})
	rig.Equal(t, "the box's settings", agent.NewBox(JSON{"space": space.ID}).Sh("echo $KEPT"), "yes\n")
	agent.Call("POST", "/v1/spaces/"+space.ID+"/retry", nil).WantError(409, "conflict", "ready")
}

// running reports whether any process on the host has a mark in its arguments.
func running(mark string) bool {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if args, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline"); strings.HasPrefix(string(args), mark) {
			return true
		}
	}
	return false
}

func TestATimeoutEndsAllThatAScriptHasStarted(t *testing.T) {
	t.Parallel()
	for name, where := range map[string]string{"isolated": "", "on the host": "scripts_on_host"} {
		t.Run(name, func(t *testing.T) {
			g := start(t, rig.Options{Boxgate: "spaces {\nsetup_timeout 3s\narchive_timeout 1s\n" + where + "\n}"})
			mark := "left-by-" + g.Port() + g.IP()
			g.Register(JSON{"name": "app", "path": newRepo(g)}, JSON{"setup": "(setsid bash -c 'trap \"\" TERM; exec -a " + mark + " sleep 600' &); sleep 600", "archive": "sleep 600"})
			space, _ := g.NewSpace(JSON{"repos": []string{"app"}})
			rig.Contains(t, space.Failure.Reason, "ended after 3s")
			rig.Eventually(t, "its process has ended", func() bool { return !running(mark) })
			g.Call("DELETE", "/v1/spaces/"+space.ID, nil).Want(200)
			rig.Equal(t, "runs", summary(g.Runs("app")), []string{"archive timed_out", "setup timed_out"})
			rig.Equal(t, "the checkout stays", exists(spaceDir(g, space)), false)
		})
	}
}

func TestScriptsOnTheHostAreForTheTeamsThatTheOperatorNames(t *testing.T) {
	outside := rig.TempDir(t)
	g := start(t, rig.Options{Boxgate: "spaces {\nscripts_on_host\nrepo_root /var/tmp\n}"})
	source := newRepo(g)
	script := JSON{"setup": `set -e; echo "$CC_ROOT_PATH $CC_WORKSPACE_PATH $GATEWAY_SECRET" >` + outside + `/seen; mkdir made; git log -1 --format=%s >made/file`}
	g.Register(JSON{"name": "app", "path": source}, script)
	space, b := g.NewSpace(JSON{"repos": []string{"app"}})
	rig.Equal(t, "what the script saw", hostShell(t, outside, "cat seen"), source+" "+spaceDir(g, space)+"/repos/app \n")
	rig.Equal(t, "what it made", b.Sh("echo more >>app/made/file; cat app/made/file"), "one\nmore\n")

	blue := g.As("admin", "blue")
	blue.Register(JSON{"name": "app", "path": source}, script)
	space, _ = blue.NewSpace(JSON{"repos": []string{"app"}})
	rig.Contains(t, space.Failure.Output, "No such file")
}

func TestScriptsPassThePolicies(t *testing.T) {
	g := start(t, rig.Options{Boxgate: "spawn deny shred\nspawn prompt mkfifo"})
	g.Register(JSON{"name": "app", "path": newRepo(g)}, JSON{"setup": "echo kept"})
	g.Call("PUT", "/v1/repos/app/scripts", JSON{"setup": "true", "archive": "true &&\r\nshred x"}).WantError(403, "policy_denied", "shred")
	g.Call("POST", "/v1/repos/app/runs", JSON{"kind": "setup", "script": "shred x"}).WantError(403, "policy_denied")
	g.Call("PUT", "/v1/repos/app/scripts", JSON{"setup": "a\x00"}).WantError(400, "invalid", "setup")
	rig.Contains(t, g.Call("GET", "/v1/repos/app", nil).Body, "echo kept")

	approved := func(reply <-chan rig.Reply) rig.Reply {
		var list struct{ Approvals []struct{ ID string } }
		rig.Eventually(t, "a prompt waits", func() bool {
			g.Call("GET", "/v1/approvals", nil).Into(&list)
			return len(list.Approvals) > 0
		})
		g.Call("POST", "/v1/approvals/"+list.Approvals[0].ID+"/approve", nil).Want(200)
		return <-reply
	}
	replies := make(chan rig.Reply)
	go func() {
		replies <- g.Call("PUT", "/v1/repos/app/scripts", JSON{"archive": "mkfifo pipe"})
		replies <- g.Call("PUT", "/v1/repos/app/scripts", JSON{"setup": "mkfifo pipe && perl -e 'exec q(shred) or exit 7'"})
		replies <- g.Call("POST", "/v1/spaces", JSON{"repos": []string{"app"}, "waitSec": 60})
	}()
	approved(replies).Want(200)
	approved(replies).Want(200)
	var space rig.Space
	approved(replies).Into(&space)
	rig.Contains(t, space.Failure.Reason, "exited with 7", "shred was refused")
	g.Call("DELETE", "/v1/spaces/"+space.ID, nil).Want(200)
	rig.Equal(t, "runs", summary(g.Runs("app")), []string{"archive failed", "setup failed"})
	rig.Contains(t, g.Runs("app")[0].Reason, "mkfifo")
	g.Call("GET", "/v1/spaces/"+space.ID, nil).Want(404)
}

func TestRunsAreWatchedLiveAndOutlastAStop(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "stopped": syscall.SIGTERM, "scripts_on_host": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			var options rig.Options
			if name == "scripts_on_host" {
				options.Boxgate = "spaces {\nscripts_on_host\n}"
			}
			g := start(t, options)
			mark := "left-by-" + g.Port() + g.IP()
			g.Register(JSON{"name": "app", "path": newRepo(g)}, JSON{"setup": "echo begun; exec -a " + mark + " sleep 600"})
			runs := rig.Stream[rig.Run](g.Client, "/v1/repos/app/runs/stream")
			var space rig.Space
			g.Call("POST", "/v1/spaces", JSON{"name": "x", "repos": []string{"app"}}).Want(201).Into(&space)
			for run := range runs {
				if rig.Equal(t, "status", run.Status, "running"); strings.HasSuffix(run.Output, "begun\n") {
					break
				}
			}
			g.Call("POST", "/v1/boxes/"+space.BoxID+"/exec", JSON{"cmd": "true"}).WantError(409, "conflict", "still being set up")
			g.Signal(signal)
			g.Run()
			g.Call("GET", "/v1/spaces/"+space.ID, nil).Into(&space)
			run := g.Runs("app")[0]
			rig.Equal(t, "afterwards", []string{space.State, run.Status}, []string{"failed", "failed"})
			rig.Eventually(t, "its process has ended", func() bool { return !running(mark) })
			rig.Contains(t, run.Reason, "gateway stopped")

			g.Call("POST", "/v1/spaces/"+space.ID+"/retry", nil).Want(200)
			rig.Eventually(t, "it runs again", func() bool { return running(mark) })
			g.Call("DELETE", "/v1/spaces/"+space.ID, nil).Want(200)
			rig.Eventually(t, "all has gone", func() bool { return !running(mark) && !exists(spaceDir(g, space)) })
		})
	}
}

func TestATestRunLeavesOnlyItsRecord(t *testing.T) {
	g := start(t, rig.Options{})
	g.Register(JSON{"name": "app", "path": newRepo(g)}, JSON{"setup": "exit 1"})
	g.Call("POST", "/v1/repos/app/runs", JSON{"kind": "archive"}).WantError(400, "invalid", "no archive script")
	for i := range 27 {
		var begun struct{ SpaceID string }
		g.Call("POST", "/v1/repos/app/runs", JSON{"kind": "setup", "script": fmt.Sprint("cat file; echo ", i)}).Want(202).Into(&begun)
		rig.Eventually(t, "it has run", func() bool {
			runs := g.Runs("app")
			return len(runs) > 0 && runs[0].SpaceID == begun.SpaceID && runs[0].Status == "succeeded"
		})
	}
	rig.Eventually(t, "the checkouts have gone", func() bool {
		left, _ := os.ReadDir(g.DataDir() + "/default/spaces")
		return len(left) == 0
	})
	g.Signal(syscall.SIGKILL)
	g.Run()
	runs := g.Runs("app")
	rig.Equal(t, "the history", []any{len(runs), runs[0].Output, runs[0].Test, runs[24].Output}, []any{25, "one\n26\n", true, "one\n2\n"})
	rig.Contains(t, g.Call("GET", "/v1/repos/app", nil).Body, "exit 1")
}
