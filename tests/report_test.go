package tests

import (
	"encoding/json"
	"fmt"
	"net/http/cookiejar"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/boxgate/boxgate/tests/rig"
)

// browserAt returns a client that has had a share page open, and has kept its cookies.
func browserAt(g *rig.Gateway, shareURL string) rig.Client {
	browser := g.Client
	browser.HTTP = g.NewHTTPClient()
	browser.HTTP.Jar, _ = cookiejar.New(nil) // never fails
	browser.Get(shareURL).Want(200)
	return browser
}

func send(c rig.Client, shareURL string, report JSON) (reportID string) {
	c.T.Helper()
	var sent struct{ ReportID string }
	c.Fetch("POST", shareURL+"/report", report).Want(200).Into(&sent)
	return sent.ReportID
}

func TestAttachmentsGoUpInPartsAndNeverRun(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.As("agent", "").NewBox(nil)
	round := b.OpenReview("Look", 3000)
	const film, page = "film000000000000", "page000000000000"
	put := func(id string, offset int, part any) rig.Reply {
		return g.Fetch("PUT", fmt.Sprintf("%s/files/%s?offset=%d", round.ShareURL, id, offset), part)
	}
	content, script := noise(12<<20), "<!doctype html><script>alert(1)</script>"
	put(film, 0, content).WantError(413, "request_too_large", "part")
	put("..%2f..%2fescape0000000", 0, "x").WantError(400, "invalid", "id")
	for _, offset := range []int{0, 0, 7 << 20} { // the second is a repeat, and the third is out of turn
		rig.Equal(t, "reply", put(film, offset, content[:6<<20]).Want(200).Body, `{"bytes":6291456}`+"\n")
	}
	put(page, 0, script).Want(200)
	report := JSON{
		"sendId":     "one",
		"files":      []JSON{{"id": page, "name": "../../報告.html", "type": "text/html", "bytes": len(script)}},
		"recordings": []JSON{{"id": film, "name": "film.webm", "type": "video/webm;codecs=vp8", "bytes": len(content), "durationSec": 9.5}},
		"transcript": []JSON{{"atSec": 7, "text": "then", "recording": film}, {"atSec": 1.5, "text": "first", "recording": film}},
	}
	g.Fetch("POST", round.ShareURL+"/report", report).WantError(409, "conflict", "film.webm")

	g.Signal(syscall.SIGKILL)
	g.Run()
	browser := browserAt(g, round.ShareURL)
	put(film, 6<<20, content[6<<20:]).Want(200)
	reportID := send(g.Client, round.ShareURL, report)
	rig.Equal(t, "a second attempt", []string{send(g.Client, round.ShareURL, report), send(browser, round.ShareURL, report)}, []string{reportID, reportID})
	put(page, len(script), "more").WantError(410, "review_ended")
	browser.Fetch("PUT", fmt.Sprintf("%s/files/%s?offset=%d", round.ShareURL, page, len(script)), "more").Want(200)

	type attachment struct{ Name, Type, URL string }
	var got struct {
		FromHuman []struct {
			Files, Recordings, Annotations []attachment
			Transcript                     []struct{ Text string }
		}
	}
	b.Client.Call("GET", "/v1/reports/"+reportID, nil).Want(200).Into(&got)
	rig.Equal(t, "messages", len(got.FromHuman), 1)
	m := got.FromHuman[0]
	rig.Equal(t, "the message", []any{m.Files[0].Name, m.Recordings[0].Type, m.Annotations, fmt.Sprint(m.Transcript)},
		[]any{".._.._報告.html", "video/webm", []attachment{}, "[{first} {then}]"})
	rig.Equal(t, "the recording came whole", g.Get(m.Recordings[0].URL).Want(200).Body == string(content), true)
	rig.Equal(t, "a range", g.Get(m.Recordings[0].URL, "Range", "bytes=10-19").Want(206).Body, string(content[10:20]))
	file := g.Get(m.Files[0].URL).Want(200)
	rig.Equal(t, "the page", []string{file.Body, file.Header.Get("Content-Type"), file.Header.Get("Content-Security-Policy")}, []string{script, "application/octet-stream", "sandbox"})
	rig.Contains(t, file.Header.Get("Content-Disposition"), "attachment")
	g.Get(strings.Replace(m.Files[0].URL, page, film, 1)).WantError(404, "not_found")
}

func TestUploadsOfAReviewAreBounded(t *testing.T) {
	g := start(t, rig.Options{})
	round := g.NewBox(nil).OpenReview("Look", 3000)
	put := func(file, offset int) rig.Reply {
		return g.Fetch("PUT", fmt.Sprintf("%s/files/%016d?offset=%d", round.ShareURL, file, offset), "x")
	}
	draft := func(file int) string {
		return fmt.Sprintf("%s/reports/drafts/%s/%016d", g.DataDir(), round.ReviewID, file)
	}
	for file := range 200 {
		put(file, 0).Want(200)
	}
	put(200, 0).WantError(413, "transfer_too_large", "200 files")
	rig.Check(t, os.Truncate(draft(0), 1<<30))
	put(0, 1<<30).WantError(413, "transfer_too_large", "1.0 GiB")
	put(1, 1).Want(200)
	rig.Check(t, os.Truncate(draft(1), 1<<30))
	put(2, 1).WantError(413, "transfer_too_large", "2.0 GiB")
}

func TestALateReportReachesTheAgent(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.As("agent", "").NewBox(nil)
	old := b.OpenReview("Old", 3000)
	first, second := browserAt(g, old.ShareURL), browserAt(g, old.ShareURL)
	session := rig.ConnectMCP(t, b.Client.MCPAt("/mcp", "Boxgate-Wait-Sec", "1800"), "")
	waited := callInBackground(t, session, "sandbox_review", JSON{"id": b.ID, "what": "New", "open": "web", "port": 3000})
	<-session.Progress

	rig.Contains(t, browserAt(g, old.ShareURL).Get(old.ShareURL).Body, "newer review", "/app/boxes/"+b.ID)
	browserAt(g, old.ShareURL).Fetch("POST", old.ShareURL+"/report", JSON{"text": "Too late"}).WantError(410, "review_ended")
	g.Fetch("POST", old.ShareURL+"/report", JSON{"text": "Forged"}, "Cookie", "boxgate-ticket=bGluaw.x").WantError(410, "review_ended")
	reportID := send(first, old.ShareURL, JSON{"text": "One"})
	var current rig.Round
	rig.Check(t, json.Unmarshal([]byte(<-waited), &current))
	late := []rig.Receipt{{ReportID: reportID, ReviewID: old.ReviewID, State: "new"}}
	rig.Equal(t, "the wait for the new card", []any{current.Outcome, current.LateReports}, []any{"timed_out", late})

	g.Signal(syscall.SIGKILL)
	g.Run()
	g.As("human", "").Call("GET", "/v1/reports/"+reportID, nil).Want(200)
	rig.Equal(t, "in the status", b.Look().LateReports, late)
	b.Call("DELETE", "", nil).Want(200)
	latest := send(second, old.ShareURL, JSON{"text": "Two"})
	round := b.Resume(old.ReviewID, 25)
	rig.Equal(t, "the old round", []any{round.Outcome, round.ReportID, fmt.Sprint(round.FromHuman)}, []any{"report", latest, "[{One link} {Two link}]"})
	rig.Equal(t, "unfetched", b.Look().LateReports, nil)
	rig.Contains(t, b.Call("GET", "/reviews", nil).Body, `"outcome":"cancelled"`, `"outcome":"superseded"`, `"state":"fetched"`, "sandbox_report")
}

// callInBackground calls a tool with a token for progress, and gives the text of its result.
func callInBackground(t *testing.T, session rig.MCP, name string, args JSON) <-chan string {
	text := make(chan string, 1)
	go func() {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: args, Meta: mcp.Meta{"progressToken": "p"}})
		if err != nil {
			text <- err.Error()
			return
		}
		text <- result.Content[0].(*mcp.TextContent).Text
	}()
	return text
}

func TestAReportIsReadOnlyAfterItWasFetched(t *testing.T) {
	g := start(t, rig.Options{})
	agent := g.As("agent", "")
	b := agent.NewBox(nil)
	inbox := func(c rig.Client, query string) []rig.Receipt {
		var got struct{ Reports []rig.Receipt }
		c.Call("GET", "/v1/inbox?conversation=talk"+query, nil).Want(200).Into(&got)
		return got.Reports
	}
	request := JSON{"what": "Look", "open": "web", "port": 3000, "waitSec": 0}
	b.Call("POST", "/review", request, "Boxgate-Conversation", "a/b").WantError(400, "invalid", "Boxgate-Conversation")
	var round rig.Round
	b.Call("POST", "/review", request, "Boxgate-Conversation", "talk").Want(200).Into(&round)
	waited := make(chan []rig.Receipt)
	go func() { waited <- inbox(agent, "&waitSec=100") }()
	id := send(g.Client, round.ShareURL, JSON{"text": "Grey"})
	as := func(state string) []rig.Receipt {
		return []rig.Receipt{{ReportID: id, ReviewID: round.ReviewID, State: state}}
	}
	rig.Equal(t, "the inbox", <-waited, as("new"))
	rig.Equal(t, "another team's, and with an exception", len(inbox(g.As("agent", "others"), ""))+len(inbox(agent, "&except=x,"+id)), 0)

	agent.Call("GET", "/v1/reports/"+id+"?peek=true", nil).Want(200)
	agent.Call("POST", "/v1/reports/"+id+"/read", nil).WantError(409, "conflict", "not been fetched")
	agent.Call("GET", "/v1/reports/"+id, nil).Want(200)
	g.Signal(syscall.SIGKILL)
	g.Run()
	rig.Equal(t, "after a crash", inbox(agent, ""), as("fetched"))
	for range 2 {
		rig.Contains(t, agent.Call("POST", "/v1/reports/"+id+"/read", nil).Want(200).Body, `"state":"read"`)
		b.Resume(round.ReviewID, 0)
	}
	rig.Equal(t, "once it is read", inbox(agent, ""), []rig.Receipt{})
}

func TestAReportThatNobodyWaitedForIsMentionedUntilItIsFetched(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	round := b.OpenReview("Look", 3000)
	late := []rig.Receipt{{ReportID: send(g.Client, round.ShareURL, JSON{"text": "Grey"}), ReviewID: round.ReviewID, State: "new"}}
	next := b.OpenReview("Again", 3000)
	rig.Equal(t, "in the next card's reply", next.LateReports, late)
	for range 2 {
		g.Fetch("POST", next.ShareURL+"/done", nil).Want(200)
	}
	b.Call("DELETE", "", nil).Want(200)
	restored := g.NewBox(JSON{"restore": b.ID})
	rig.Equal(t, "after a restore", restored.LateReports, late)
	g.Call("GET", "/v1/reports/"+late[0].ReportID, nil).Want(200)
	rig.Equal(t, "once it is fetched", restored.Look().LateReports, nil)
}

func TestASignInLeadsOnlyIntoTheApp(t *testing.T) {
	g := start(t, rig.Options{})
	for next, want := range map[string]string{
		"/app/audit?box=x": "/app/audit?box=x", "/app/%23/../../%09/other.invalid": "/app/", "//other.invalid/app/": "/app/", "/app/../\\other.invalid": "/app/",
	} {
		for _, spelled := range []string{url.QueryEscape(next), next} {
			rig.Equal(t, spelled, g.Get(g.URL+"/signin?next="+spelled, "Cookie", sessionOf(g)).Header.Get("Location"), want)
		}
	}
}
