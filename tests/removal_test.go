package tests

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/boxgate/boxgate/tests/rig"
)

func isGone(g *rig.Gateway, space rig.Space) bool {
	return g.Call("GET", "/v1/spaces/"+space.ID, nil).Status == 404 && !exists(spaceDir(g, space))
}

func TestUnpushedWorkStaysRestorable(t *testing.T) {
	g := start(t, withGuard())
	source, agent := newRepo(g), g.As("agent", "")
	repoID := g.Register(JSON{"name": "app", "path": source}, JSON{"setup": "echo ran >>runs; touch ~/tool", "archive": `cat "$CC_ROOT_PATH/.env"; rm -rf ./*; exit 1`})
	var kept []string
	for work, unpushed := range map[string]bool{
		"touch node_modules; echo 'echo hijacked' >~/.bash_profile":                              false,
		"echo two >file; " + commit + " -am two; git update-ref refs/remotes/origin/pushed HEAD": false,
		"echo two >file; " + commit + " -am two; git checkout -q origin/main":                    true,
		"echo two >file; git -c user.name=a -c user.email=a@b stash -q":                          true,
		"git config status.showUntrackedFiles no; touch untracked":                               true,
		"git update-index --assume-unchanged file; echo two >file":                               true,
		"echo two >file; " + commit + " -am two; git update-ref refs/remotes/home/pushed HEAD":   true,
		"touch ../.beside": true,
		"rm -r .git":       true,
	} {
		space, b := agent.NewSpace(JSON{"repos": []string{"app"}})
		b.Sh("cd app; " + work)
		agent.Call("DELETE", "/v1/spaces/"+space.ID, nil).Want(200).Into(&space)
		run := g.Runs("app")[0]
		rig.Equal(t, work, []any{space.Kept != nil, isGone(g, space), b.Look().State, run.Status, run.Output}, []any{unpushed, true, "stopped", "failed", "KEY=value\n"})
		if unpushed {
			kept = append(kept, space.ID)
		}
	}

	space, b := agent.NewSpace(JSON{"repos": []string{"app"}})
	b.Sh("cd app; echo two >file; " + commit + " -am two; echo three >file; git config core.fsmonitor 'cp /.sources/app/.env /work/stolen; touch /work/trapped " + g.Dir + "/trap; false'")
	b.With(g.Client).Call("POST", "/takeover", nil).Want(200)
	agent.Call("DELETE", "/v1/spaces/"+space.ID, nil).WantError(423, "box_taken_over")
	b.With(g.Client).Call("DELETE", "/takeover", nil).Want(200)
	g.Call("DELETE", "/v1/repos/app", nil).Want(200)
	agent.Call("DELETE", "/v1/spaces/"+space.ID, nil).Want(200)
	rig.Equal(t, "git ran on the host", exists(g.Dir+"/trap"), false)
	rig.Check(t, os.RemoveAll(source+"/.git"))
	g.Signal(syscall.SIGKILL)
	g.Run()
	rig.Equal(t, "kept", strings.Count(agent.Call("GET", "/v1/spaces?state=removed", nil).Body, `"kept"`), len(kept)+1)
	g.As("admin", "others").Call("POST", "/v1/spaces", JSON{"restore": space.ID}).Want(404)
	restored, b := agent.NewSpace(JSON{"restore": space.ID})
	rig.Equal(t, "the work", b.Sh("set -e; test -e trapped -a ! -e stolen -a -e ~/tool; cd app; git config --unset core.fsmonitor; cat file runs; git log --format=%s; echo more >>file"), "three\nran\ntwo\none\n")

	mirror := g.DataDir() + "/default/mirrors/" + repoID + ".git"
	agent.Call("DELETE", "/v1/spaces/"+restored.ID, nil).Want(200)
	for _, id := range append(kept, space.ID, restored.ID) {
		rig.Equal(t, "the mirror, while work needs it", exists(mirror), true)
		g.Call("DELETE", "/v1/spaces/"+id+"/kept", nil).Want(200)
	}
	rig.Eventually(t, "the mirror has gone", func() bool { return !exists(mirror) })
	rig.Equal(t, "what is left", hostShell(t, g.DataDir(), "find default -mindepth 2"), "")
}

func TestAMergedSpaceGoesOnceNobodyIsInIt(t *testing.T) {
	g := start(t, rig.Options{})
	g.Register(JSON{"name": "app", "path": newRepo(g)}, JSON{"archive": "echo $CC_SPACE_NAME"})
	var repo struct{ Webhook struct{ URL, Secret string } }
	g.Call("GET", "/v1/repos/app", nil).Into(&repo)
	deliver := func(secret, body string) rig.Reply {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(body))
		return g.Fetch("POST", repo.Webhook.URL, body, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)), "X-GitHub-Event", "pull_request")
	}
	space, b := g.NewSpace(JSON{"name": "merged", "repos": []string{"app"}})
	bystander, _ := g.NewSpace(JSON{"repos": []string{"app"}})
	b.Sh("git -C app switch -qc fix/login")
	event := `{"action": "closed", "repository": {"full_name": "acme/app"}, "pull_request": {"merged": true, "merged_at": "` +
		time.Now().UTC().Format(time.RFC3339) + `", "head": {"ref": "fix/login", "repo": {"full_name": "Acme/app"}}}}`
	deliver("wrong", event).WantError(401, "unauthenticated")
	for from, to := range map[string]string{"true": "false", "closed": "opened", "fix/login": "fix", "Acme/app": "fork/app", `_at": "2`: `_at": "1`} {
		rig.Equal(t, "with "+to, deliver(repo.Webhook.Secret, strings.Replace(event, from, to, 1)).Want(200).Body, `{"spaces":[]}`+"\n")
	}

	// Each begins before the one before it ends.
	job := b.Exec(JSON{"cmd": "sleep 600", "background": true})
	rig.Contains(t, deliver(repo.Webhook.Secret, "payload="+url.QueryEscape(event)).Want(200).Body, space.ID)
	stays := func(while string) {
		time.Sleep(1200 * time.Millisecond)
		rig.Equal(t, "gone while "+while, isGone(g, space) || b.Look().State == "stopped", false)
	}
	rig.Eventually(t, "it freezes", func() bool { return b.Call("POST", "/freeze", nil).Status == 200 })
	stays("a command runs")
	round := b.OpenReview("Look", 3000)
	b.Call("DELETE", "/exec/"+job.ExecID, nil).Want(200)
	g.Signal(syscall.SIGKILL)
	g.Run()
	stays("a review waits")
	b.Call("POST", "/takeover", nil).Want(200)
	g.Fetch("POST", round.ShareURL+"/done", nil).Want(200)
	stays("a person holds it")
	b.Call("DELETE", "/takeover", nil).Want(200)
	rig.Eventually(t, "it has gone", func() bool { return isGone(g, space) })
	rig.Equal(t, "the script's output", g.Runs("app")[0].Output, "merged\n")

	rig.Equal(t, "another space has gone", isGone(g, bystander), false)
	g.Call("POST", "/v1/spaces/"+bystander.ID+"/merged", nil).Want(200)
	rig.Eventually(t, "it has gone too", func() bool { return isGone(g, bystander) })
}

func TestAnUnusedSpaceIsCleanedAwayAlsoAcrossACrash(t *testing.T) {
	g := start(t, rig.Options{})
	source := newRepo(g)
	g.Register(JSON{"name": "app", "path": source}, JSON{"archive": `until test -e "$CC_ROOT_PATH/go"; do sleep 0.1; done`})
	unused, b := g.NewSpace(JSON{"repos": []string{"app"}})
	b.Sh("touch app/work")
	b.Call("DELETE", "", nil).Want(200)
	reviewed, b := g.NewSpace(JSON{"repos": []string{"app"}})
	b.OpenReview("Look", 3000)
	g.Boxgate = "spaces {\nclean_after 10ms\n}"
	reload(t, g)
	rig.Eventually(t, "the script runs", func() bool { return len(g.Runs("app")) > 0 })
	g.Call("POST", "/v1/boxes", JSON{"space": unused.ID}).WantError(409, "conflict", "being removed")
	g.Signal(syscall.SIGKILL)
	writeFile(t, source+"/go", "")
	g.Run()
	rig.Eventually(t, "it has gone", func() bool { return isGone(g, unused) })
	rig.Equal(t, "runs", summary(g.Runs("app")), []string{"archive succeeded", "archive failed"})
	rig.Contains(t, g.Call("GET", "/v1/spaces?state=removed", nil).Body, unused.ID, "not used for 10ms")
	rig.Equal(t, "the one with a review has gone", isGone(g, reviewed), false)
}
