package tests

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/boxgate/boxgate/tests/rig"
)

// repeat does something every so often until the test ends, or stop is called.
func repeat(t *testing.T, every time.Duration, do func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ; ctx.Err() == nil; time.Sleep(every) {
			do(context.Background())
		}
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return stop
}

// wantAsleep waits for the box to freeze, and checks that nothing then counts as use.
func wantAsleep(t *testing.T, b rig.Box) {
	t.Helper()
	b.AwaitState("frozen")
	before := b.Look()
	time.Sleep(observe)
	after := b.Look()
	rig.Equal(t, "state", after.State, "frozen")
	rig.Equal(t, "lastUsedAt", after.LastUsedAt, before.LastUsedAt)
}

// wantInUse checks that traffic keeps counting as use, for longer than the idle limit.
func wantInUse(t *testing.T, b rig.Box) {
	t.Helper()
	since := time.Now()
	rig.Eventually(t, "the traffic has kept the box awake", func() bool {
		status := b.Look()
		return status.State == "ready" && status.LastUsedAt.Sub(since) > observe && slices.Contains(status.Freeze.BlockedBy, "traffic")
	})
}

func openStream(t *testing.T, g *rig.Gateway, link string, query url.Values) *http.Response {
	t.Helper()
	resp, err := g.HTTP.Get(link + "/drip?" + query.Encode())
	rig.Check(t, err)
	t.Cleanup(func() { resp.Body.Close() })
	return resp
}

func TestPostToASleepingBoxArrivesOnce(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(JSON{"services": []JSON{{"port": 5173, "cmd": "until test -e go; do sleep 0.05; done; sleep 0.5; exec app serve 127.0.0.1:5173"}}})
	b.Sh("touch go")
	b.Freeze()
	body := noise(1 << 20)
	rig.Equal(t, "answer", g.Fetch("POST", b.SceneURL+"/sum", body).Want(200).Body, fmt.Sprintf("post 1: %x", sha256.Sum256(body)))
}

func TestSlowDownloadOutlastsTheIdleLimit(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewAppBox(1)
	rig.Equal(t, "body", g.Get(b.SceneURL+"/drip?text=x&times=50").Body, strings.Repeat("x", 50))
	b.AwaitState("frozen")
}

func TestRealMessagesKeepABoxAwake(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewAppBox(2)
	socket := g.Open(b.SceneURL + "/ws")
	stop := repeat(t, 300*time.Millisecond, func(context.Context) { socket.Say("a real message") })
	wantInUse(t, b)
	stop()
	b.AwaitState("frozen")

	openStream(t, g, b.SceneURL, url.Values{"type": {"text/event-stream"}, "text": {"data: news\n\n"}})
	wantInUse(t, b)
}

func TestForgottenTabLetsABoxSleep(t *testing.T) {
	g := start(t, rig.Options{Boxes: "encode gzip"})
	g.HTTP.Transport.(*http.Transport).DisableCompression = false
	b := g.NewAppBox(1)
	socket := g.Open(b.SceneURL + "/ws")
	openStream(t, g, b.SceneURL, url.Values{"type": {"text/event-stream"}, "text": {": still here\n\n"}})
	ping := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, rig.Patience)
		defer cancel()
		return socket.Ping(ctx)
	}
	stopHeartbeats := repeat(t, 100*time.Millisecond, func(ctx context.Context) {
		socket.Say(`{"type":"ping"}`)
		socket.Say(`{"event":"ping","page":"/"}`)
		go ping(ctx) //nolint:errcheck // one that crosses the freeze waits for the thaw
	})
	stopReconnects := repeat(t, 100*time.Millisecond, func(context.Context) {
		for path, subprotocol := range map[string]string{"/ws": "vite-hmr", "/_next/webpack-hmr": "echo"} {
			if again, _ := g.Dial(b.SceneURL+path, nil, subprotocol); again != nil {
				_ = again.CloseNow()
			}
		}
	})
	wantAsleep(t, b)
	stopHeartbeats()
	stopReconnects()

	rig.Check(t, ping(t.Context())) // the gateway answers for the frozen app
	rig.Equal(t, "state", b.Look().State, "frozen")
	held := g.Open(b.SceneURL + "/_next/hmr")
	socket.Echo("a real message")
	held.AwaitClose() // so that it connects to the app
	b.AwaitState("frozen")
	used := b.Look().LastUsedAt
	g.Get(b.SceneURL, "Accept", "text/html")
	rig.Eventually(t, "a navigation has woken it", func() bool { return b.Look().LastUsedAt.After(used) })
}

func TestRobotsNeitherKeepNorWake(t *testing.T) {
	g := start(t, rig.Options{Boxgate: "monitor user_agent UptimeRobot\nmonitor path /healthz"})
	b := g.NewAppBox(1)
	round := b.OpenReview("Look", 5173)
	robots := [][3]string{
		{"/", "User-Agent", "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)"},
		{"/", "User-Agent", "Mozilla/5.0 (compatible; Discordbot/2.0; +https://discordapp.com)"},
		{"/", "User-Agent", "TelegramBot (like TwitterBot)"},
		{"/", "User-Agent", "WhatsApp/2.23.20.0"},
		{"/", "User-Agent", "facebookexternalhit/1.1;line-poker/1.0"},
		{"/", "User-Agent", "Mozilla/5.0+(compatible; uptimerobot/2.0)"},
		{"/", "Sec-Purpose", "prefetch;prerender"},
		{"/healthz", "User-Agent", "curl/8"},
	}
	stop := repeat(t, 100*time.Millisecond, func(context.Context) {
		for _, robot := range robots {
			g.Get(b.SceneURL+robot[0], robot[1], robot[2])
		}
		g.Get(round.ShareURL, robots[0][1], robots[0][2])
	})
	wantAsleep(t, b)
	stop()
	g.Get(b.SceneURL+"/healthz").WantError(503, "asleep")
	rig.Equal(t, "takeover", b.Look().Takeover, false)
	rig.Equal(t, "outcome", b.Resume(round.ReviewID, 0).Outcome, "timed_out")

	const phone = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148 "
	for _, inAppBrowser := range []string{"Safari Line/14.1.0", "[FBAN/FBIOS;FBAV/440.0]", "Slack/24.01", "WhatsApp/2.24", "Telegram-Android/11.0", "[LinkedInApp]"} {
		b.Freeze()
		g.Get(b.SceneURL, "User-Agent", phone+inAppBrowser).Want(200)
	}
}

func TestWorkingJobHoldsABoxForAWhile(t *testing.T) {
	g := start(t, rig.Options{})
	const spin = "while :; do :; done"
	b := g.NewBox(JSON{"idleFreezeSec": 2})
	rig.Eventually(t, "the job holds the box", func() bool {
		status := b.Look()
		if status.State == "frozen" || status.LastUsedAt.Equal(b.LastUsedAt) { // a starved job may look idle
			b.Exec(JSON{"cmd": spin, "background": true})
		}
		return slices.Equal(status.Freeze.BlockedBy, []string{"cpu"})
	})

	// A service that spins, like a job that sleeps, is no reason.
	other := g.NewBox(JSON{"idleFreezeSec": 1, "services": []JSON{{"port": 1, "cmd": spin}}})
	other.Exec(JSON{"cmd": "sleep 600", "background": true})
	other.AwaitState("frozen")

	g.Boxgate = "busy_hold 3s"
	reload(t, g)
	g.HTTP.CloseIdleConnections()
	b.AwaitState("frozen")
}

func TestPagesSayWhatIsWrong(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(JSON{"services": []JSON{{"port": 5173, "cmd": "until test -e go; do sleep 0.05; done; exec app serve 127.0.0.1:5173"}}})
	wantPage := func(link string, status int, says string, retries bool) {
		t.Helper()
		page := g.Get(link, "Accept", "text/html,*/*").Want(status)
		rig.Equal(t, "header", fields(page.Header, "Content-Type", "Cache-Control"), []string{"text/html; charset=utf-8", "no-store"})
		rig.Contains(t, page.Body, "<h1>"+says)
		rig.Equal(t, "retries", strings.Contains(page.Body, "<script"), retries)
	}

	// A slow wake: a page for the person, and the real bytes, however late, for the page's script.
	endProcesses(t, g, b)
	b.AwaitState("frozen")
	script := make(chan rig.Reply)
	go func() { script <- g.Get(b.SceneURL + "/main.js") }()
	wantPage(b.SceneURL, 503, "Waking up", true)
	b.AwaitState("ready")
	g.Get(b.SceneURL, "Boxgate-Probe", "1").Want(502)
	b.Sh("touch go")
	rig.Contains(t, (<-script).Want(200).Body, b.ID)
	g.Get(b.SceneURL, "Boxgate-Probe", "1").Want(204)

	empty := b.Declare(JSON{"port": 3000}).URL
	wantPage(empty, 502, "Nothing here yet", true)
	g.Get(empty).WantError(502, "not_listening", "3000")
	wantPage(strings.Replace(empty, keyOf(empty), "wrong", 1), 404, "Unknown link", false)

	b.Freeze()
	g.Get(empty, "Boxgate-Probe", "1").Want(503)
	rig.Equal(t, "state after a probe", b.Look().State, "frozen")

	stream := openStream(t, g, b.SceneURL, url.Values{"text": {"x"}})
	b.Call("DELETE", "", nil).Want(200)
	if _, err := io.ReadAll(stream.Body); err == nil {
		t.Error("a stream that the stop cut off looks complete")
	}
	wantPage(b.SceneURL, 410, "This box has stopped", false)
}

func TestPassiveRequestEndsWhenItsBoxFreezes(t *testing.T) {
	g := start(t, rig.Options{})
	b, arrived := g.NewBox(nil), make(chan bool, 2)
	link := g.Serve(b, 3000, func(_ http.ResponseWriter, r *http.Request) {
		arrived <- true
		<-r.Context().Done()
	})
	reply := make(chan rig.Reply)
	go func() { reply <- g.Get(link, "Sec-Purpose", "prefetch") }()
	<-arrived
	b.Freeze()
	(<-reply).WantError(503, "asleep")
	rig.Equal(t, "further arrivals", len(arrived), 0)
}
