package tests

import (
	"strings"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

// TestJourney is the product in one story, with a crash in the middle.
func TestJourney(t *testing.T) {
	asEachUser(t, withGuard(), func(t *testing.T, g *rig.Gateway) {
		agent, human := g.As("agent", ""), g.As("human", "")
		b := agent.NewBox(JSON{"idleFreezeSec": 1, "services": []JSON{rig.App("app", 5173)}})
		page := g.Get(b.SceneURL).Want(200).Body

		b.AwaitState("frozen")
		rig.Equal(t, "the page after a wake", g.Get(b.Services[0].URL).Want(200).Body, page)

		b.Exec(JSON{"cmd": "app serve 127.0.0.1:3000", "background": true})
		round := b.OpenReview("Try the new build", 3000)
		rig.Equal(t, "outcome", round.Outcome, "timed_out")
		rig.Contains(t, round.ProductURL, "://web-3000-"+b.ID+"-")
		product := g.Get(round.ProductURL).Want(200).Body

		closed := agent.NewBox(JSON{"expose": "declared"})
		closed.Call("POST", "/services", JSON{"port": 3000}).WantError(409, "cannot_expose_port")
		b.Upload("big", strings.Repeat("x", 6<<20+1)).WantError(413, "transfer_too_large")
		b.Call("POST", "/exec", JSON{"cmd": "git push --force"}).WantError(403, "policy_denied", "guard.wasm")
		b.With(human).Call("POST", "/takeover", nil).Want(200)
		b.Call("POST", "/exec", JSON{"cmd": "true"}).WantError(423, "box_taken_over")
		before := b.Look()

		g.Signal(syscall.SIGKILL)
		g.Run()

		after := b.Look()
		rig.Equal(t, "scene", after.SceneURL, before.SceneURL)
		rig.Equal(t, "services", after.Services, before.Services)
		rig.Equal(t, "review", after.Review, before.Review)
		rig.Equal(t, "the service's process", g.Get(b.SceneURL).Want(200).Body, page)
		rig.Equal(t, "the background job's process", g.Get(round.ProductURL).Want(200).Body, product)
		b.Call("POST", "/exec", JSON{"cmd": "true"}).WantError(423, "box_taken_over")

		rig.Contains(t, g.Get(round.ShareURL).Want(200).Body, "Try the new build")
		g.Fetch("POST", round.ShareURL+"/report", JSON{"text": "It works"}).Want(200)
		answered := b.Resume(round.ReviewID, 0)
		rig.Equal(t, "outcome", answered.Outcome, "report")
		rig.Equal(t, "text", answered.FromHuman[0].Text, "It works")

		b.With(human).Call("DELETE", "/takeover", nil).Want(200)
		rig.Equal(t, "output", b.Sh("echo back"), "back\n")
	})
}
