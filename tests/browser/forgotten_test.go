package browser

import (
	"strings"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestAForgottenTabDoesNotWakeItsBoxByReconnecting(t *testing.T) {
	t.Parallel()
	options := withNode(t)
	// Vite's client reconnects from a worker, which the tab's journal does not hear.
	options.Boxes = "log"
	for _, p := range []project{vite, next} {
		t.Run(p.name, func(t *testing.T) {
			g, tab := start(t, options)
			b, url := forget(g, tab, p)
			refusals := func() int { return strings.Count(g.Log(), `"status":503`) }
			sockets := func() int { return strings.Count(tab.journal.String(), "socket answered 101") }

			tab.withoutPageLoad(func() {
				// This drops the page's socket. SIGKILL could also forget an idle freeze of the last second.
				g.Signal(syscall.SIGTERM)
				refused, answered := refusals(), sockets()
				g.Run()
				lastUsed := b.Look().LastUsedAt
				rig.Eventually(t, "the page has tried to reconnect", func() bool {
					if p.name == next.name { // it would reload after too many refusals, so the gateway lets it in
						return sockets() > answered
					}
					return refusals() >= refused+3
				})
				status := b.Look()
				rig.Equal(t, "state", status.State, "frozen")
				rig.Equal(t, "last use", status.LastUsedAt, lastUsed)
			})

			tab.open("about:blank") // or Vite's client, on finding the box awake, would race the navigation with a reload
			tab.open(url)
			tab.awaitText("First draft")
		})
	}
}

// Next with webpack sends a heartbeat every 2.5 s. Vite takes 30 s, and Next with Turbopack sends none.
func TestAForgottenTabDoesNotWakeItsBoxWithHeartbeats(t *testing.T) {
	g, tab := start(t, withNode(t))
	b, _ := forget(g, tab, nextWithWebpack)

	// The last request of a slow page load may still be on its way, so one quiet spell is enough.
	rig.Eventually(t, "the box has slept through two heartbeats", func() bool {
		lastUsed, before := b.Look().LastUsedAt, heartbeats(tab)
		rig.Eventually(t, "the page has sent two heartbeats", func() bool { return heartbeats(tab) >= before+2 })
		status := b.Look()
		return status.State == "frozen" && status.LastUsedAt.Equal(lastUsed)
	})
	rig.Lacks(t, tab.journal.String(), "socket closed")
}

func heartbeats(tab *tab) int { return strings.Count(tab.journal.String(), `sent {"event":"ping"`) }

// forget opens a project's page, and leaves it alone until its box has frozen.
func forget(g *rig.Gateway, tab *tab, p project) (b rig.Box, url string) {
	g.T.Helper()
	b = g.NewBox(JSON{"idleFreezeSec": 2})
	url = p.run(b)
	// On a busy machine, a page can pause for longer than the idle limit while it loads.
	held := b.With(g.As("human", ""))
	held.Call("POST", "/takeover", nil).Want(200)
	tab.open(url)
	tab.awaitJournal(p.connected)
	held.Call("DELETE", "/takeover", nil).Want(200)
	b.AwaitState("frozen")
	return b, url
}
