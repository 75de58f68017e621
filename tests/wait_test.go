package tests

import (
	"encoding/json"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestAWaitingCallHasTheLinksAtOnce(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.As("agent", "").NewBox(JSON{"idleFreezeSec": 1})
	session := rig.ConnectMCP(t, b.Client.MCPAt("/mcp", "X-Psbx-Review-Wait-Sec", "1800"), "")
	waited := callInBackground(t, session, "sandbox_review", JSON{"id": b.ID, "what": "Look", "open": "web", "port": 3000})
	var links rig.Round
	rig.Check(t, json.Unmarshal([]byte(<-session.Progress), &links))
	rig.Equal(t, "links", []string{links.ReviewID, links.ShareURL, links.ProductURL}, []string{b.Look().Review.ID, b.Look().Review.URL, b.Look().Services[0].URL})
	b.AwaitState("frozen")
	send(g.Client, links.ShareURL, JSON{"text": "Grey"})
	rig.Contains(t, <-waited, `"outcome":"report"`, `"text":"Grey"`, `"files":[]`)
	rig.Equal(t, "state", b.Look().State, "frozen")
}

func TestWaitSecOnlyShortensTheWait(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	round := b.OpenReview("Look", 3000)
	rig.Contains(t, round.Hint, "Nothing is listening on port 3000", "it stops at "+b.Look().StopsAt.Format("2006-"))
	rig.Lacks(t, round.Hint, "loopback")
	// The rig gives up on a reply long before an hour has passed.
	rig.Contains(t, b.Call("POST", "/review", JSON{"reviewId": round.ReviewID, "waitSec": 3600}, "Boxgate-Wait-Sec", "1").Body, "timed_out")
	rig.Contains(t, b.Call("POST", "/review", JSON{"reviewId": round.ReviewID, "waitSec": 1}, "Boxgate-Wait-Sec", "1800").Body, "timed_out")
	rig.Contains(t, b.Post("/takeover/request", JSON{"what": "Log in", "waitSec": 0})["hint"].(string), "on loopback")
}

func TestACancelledWaitKeepsTheCard(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	round := b.OpenReview("Look", 3000)
	post := func(message JSON) rig.Reply {
		message["jsonrpc"] = "2.0"
		return g.Fetch("POST", g.URL+"/mcp", message, "Authorization", "Bearer "+g.Token, "Content-Type", "application/json",
			"Accept", "application/json, text/event-stream", "Mcp-Session-Id", "s", "Boxgate-Wait-Sec", "1800")
	}
	waited := make(chan rig.Reply, 1)
	go func() {
		waited <- post(JSON{"id": 1, "method": "tools/call", "params": JSON{"name": "sandbox_review", "arguments": JSON{"id": b.ID, "reviewId": round.ReviewID}}})
	}()
	rig.Eventually(t, "the call has been cancelled", func() bool {
		post(JSON{"method": "notifications/cancelled", "params": JSON{"requestId": 1}})
		return len(waited) > 0
	})
	rig.Contains(t, (<-waited).Body, "wait_cancelled", round.ShareURL)
	g.Signal(syscall.SIGKILL)
	g.Run()
	send(g.Client, round.ShareURL, JSON{"text": "Still here"})
	rig.Equal(t, "outcome", b.Resume(round.ReviewID, 25).Outcome, "report")
}

func TestAnAgentAsksForATakeover(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.As("agent", "").NewBox(nil)
	human, review := b.With(g.As("human", "")), b.OpenReview("Look", 3000)
	session := rig.ConnectMCP(t, b.Client.MCPAt("/mcp", "Boxgate-Wait-Sec", "1800"), "")
	waited := callInBackground(t, session, "sandbox_takeover", JSON{"id": b.ID, "what": "Log in to the bank"})
	rig.Contains(t, <-session.Progress, "requestId", g.URL+"/app/boxes/"+b.ID)
	status := b.Look()
	rig.Equal(t, "both cards", []string{status.Review.ID, status.TakeoverRequest.What}, []string{review.ReviewID, "Log in to the bank"})
	b.Call("POST", "/review", JSON{"reviewId": status.TakeoverRequest.ID}).WantError(404, "not_found")

	human.Call("POST", "/takeover", nil).Want(200)
	b.Call("POST", "/exec", JSON{"cmd": "true"}).Want(423)
	colleague := b.With(g.As("human", ""))
	colleague.Call("POST", "/takeover", nil).Want(200)
	colleague.Call("DELETE", "/takeover", nil).Want(200)
	rig.Equal(t, "the request, while one still holds the box", b.Look().TakeoverRequest, status.TakeoverRequest)
	human.Post("/takeover/handback", JSON{"message": "已登入"})
	rig.Contains(t, <-waited, `"outcome":"handed_back"`, `"message":"已登入"`, `"by":"a human"`)
	b.Sh("true")
	rig.Equal(t, "again", b.Post("/takeover/request", JSON{"requestId": status.TakeoverRequest.ID})["message"], any("已登入"))

	human.Call("POST", "/takeover", nil).Want(200)
	human.Post("/takeover/handback", JSON{"message": "Unasked"})
	rig.Contains(t, session.Tool("sandbox_report", JSON{"reportId": b.Look().LateReports[0].ReportID}).Want(200).Body, "Unasked")

	request := b.Post("/takeover/request", JSON{"what": "Again", "waitSec": 0})
	b.Call("DELETE", "", nil).Want(200)
	rig.Equal(t, "after the stop", b.Post("/takeover/request", JSON{"requestId": request["requestId"]})["outcome"], any("cancelled"))
}
