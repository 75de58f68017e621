package tests

import (
	"html"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func frameOf(t *testing.T, page string) string {
	t.Helper()
	match := regexp.MustCompile(`<iframe[^>]* src="([^"]+)"`).FindStringSubmatch(page)
	if match == nil {
		t.Fatalf("no frame in:\n%s", page)
	}
	return html.UnescapeString(match[1])
}

func TestReportReachesTheAgent(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.As("agent", "").NewAppBox(0)
	const what = "點「設定」 🎉 <script>alert(1)</script>"
	round := b.OpenReview(what, 5173)
	rig.Equal(t, "productUrl", round.ProductURL, b.Services[0].URL)
	card := b.Look().Review
	rig.Equal(t, "card", []string{card.ID, card.What, card.URL}, []string{round.ReviewID, what, round.ShareURL})

	b.Freeze()
	page := g.Get(round.ShareURL).Want(200)
	rig.Contains(t, page.Body, html.EscapeString(what))
	rig.Equal(t, "Referrer-Policy", page.Header.Get("Referrer-Policy"), "no-referrer")
	frame := frameOf(t, page.Body)
	rig.Contains(t, g.Get(frame).Want(200).Body, b.ID)
	socket := g.Open(frame + "/ws")

	waiter := make(chan rig.Round)
	go func() { waiter <- b.Resume(round.ReviewID, 25) }()
	g.Fetch("POST", round.ShareURL+"/report", JSON{"text": " "}).WantError(400, "invalid", "text")
	g.Fetch("POST", round.ShareURL+"/report", JSON{"text": strings.Repeat("x", 64<<10+1)}).WantError(413, "request_too_large")
	g.Fetch("POST", round.ShareURL+"/done", "text=would+be+lost").WantError(400, "invalid")
	g.Fetch("POST", round.ShareURL+"x/report", JSON{"text": "forged"}).WantError(404, "not_found")
	g.Fetch("POST", round.ShareURL+"/report", JSON{"text": "The button is <b>grey</b>"}).Want(200)
	answered := <-waiter
	rig.Equal(t, "outcome", answered.Outcome, "report")
	rig.Equal(t, "fromHuman", answered.FromHuman, []struct{ Text, Via string }{{"The button is <b>grey</b>", "link"}})

	socket.AwaitClose()
	g.Get(frame).Want(404)
	g.Get(round.ProductURL).Want(200)
	rig.Equal(t, "card", b.Look().Review, nil)
	g.Fetch("POST", round.ShareURL+"/report", JSON{"text": "More"}).WantError(410, "review_ended")

	g.Signal(syscall.SIGKILL)
	g.Run()
	rig.Equal(t, "the round after a crash", b.Resume(round.ReviewID, 25), answered)
	rig.Contains(t, g.Call("GET", "/v1/reports/"+answered.ReportID, nil).Want(200).Body, round.ReviewID, "The button")
	g.As("admin", "others").Call("GET", "/v1/reports/"+answered.ReportID, nil).WantError(404, "not_found")
	g.NewBox(nil).Call("POST", "/review", JSON{"reviewId": round.ReviewID}).WantError(404, "not_found")
}

func TestReviewEndings(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	for _, c := range []struct {
		outcome, says string
		end           func(rig.Round)
	}{
		{"done", "marked as done", func(r rig.Round) { g.Fetch("POST", r.ShareURL+"/done", nil).Want(200) }},
		{"done", "marked as done", func(rig.Round) { b.With(g.As("human", "")).Call("POST", "/review/done", nil).Want(200) }},
		{"report", "answered", func(r rig.Round) { g.Fetch("POST", r.ShareURL+"/done", JSON{"text": "A last note"}).Want(200) }},
		{"superseded", "newer review", func(rig.Round) { b.OpenReview("Newer", 3000) }},
		{"cancelled", "box has stopped", func(rig.Round) { b.Call("DELETE", "", nil).Want(200) }},
	} {
		round := b.OpenReview("Look", 3000)
		rig.Equal(t, "outcome before the end", b.Resume(round.ReviewID, 0).Outcome, "timed_out")
		c.end(round)
		rig.Equal(t, "outcome", b.Resume(round.ReviewID, 25).Outcome, c.outcome)
		page := g.Get(round.ShareURL).Body
		rig.Contains(t, page, c.says)
		rig.Lacks(t, page, round.ProductURL)
	}
}

func TestReviewInputIsCheckedFirst(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(JSON{"expose": "declared"})
	b.Freeze()
	for begins, request := range map[string]JSON{
		"open is required with what":                {"what": "x"},
		"open: web needs port":                      {"what": "x", "open": "web"},
		"port goes with open: web":                  {"what": "x", "open": "box", "port": 1},
		"open and port go with what (a new review)": {"reviewId": "x", "port": 1},
		"what has 401 characters":                   {"what": strings.Repeat("界", 401), "open": "web", "port": 1},
	} {
		rig.Contains(t, b.Call("POST", "/review", request).WantError(400, "invalid").Body, `{"error":"`+begins)
	}
	rig.Equal(t, "state", b.Look().State, "frozen")

	b.Call("POST", "/review", JSON{"what": "x", "open": "box"}).WantError(409, "nothing_on_screen")
	b.Call("POST", "/review", JSON{"what": strings.Repeat("界", 400), "open": "web", "port": 3000}).WantError(409, "cannot_expose_port")
	rig.Equal(t, "card", b.Look().Review, nil)
}

func TestFramingHeadersChangeOnlyInTheFrame(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	const policy = "default-src 'self'; frame-ancestors 'none'"
	g.Serve(b, 3000, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Frame-Options", "DENY")
		w.Header().Set("Content-Security-Policy", policy)
	})
	round := b.OpenReview("Look", 3000)

	product := g.Get(round.ProductURL).Header
	rig.Equal(t, "the product's", []string{product.Get("X-Frame-Options"), product.Get("Content-Security-Policy")}, []string{"DENY", policy})
	frame := g.Get(frameOf(t, g.Get(round.ShareURL).Body)).Header
	rig.Equal(t, "the frame's X-Frame-Options", frame["X-Frame-Options"], nil)
	rig.Equal(t, "the frame's policies", frame["Content-Security-Policy"],
		[]string{"default-src 'self'", "frame-ancestors 'self' http://review." + rig.Domain + ":" + g.Port()})
}
