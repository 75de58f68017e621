package browser

import (
	"strings"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestAForgottenTabLetsItsBoxSleep(t *testing.T) {
	t.Parallel()
	options := withNode(t)
	// Vite's client reconnects from a worker, which the tab's journal does not hear.
	options.Boxes = "log"
	for _, p := range []project{vite, next} {
		t.Run(p.name, func(t *testing.T) {
			g, tab := start(t, options)
			b := g.NewBox(JSON{"idleFreezeSec": 2})
			url := p.run(t, b)
			// On a busy machine, a page can pause for longer than the limit while it loads.
			held := b.With(g.As("human", ""))
			held.Call("POST", "/takeover", nil).Want(200)
			tab.open(url)
			tab.awaitJournal(p.connected)
			held.Call("DELETE", "/takeover", nil).Want(200)

			tab.withoutPageLoad(func() {
				b.AwaitState("frozen")
				lastUsed := b.Look().LastUsedAt
				rig.Lacks(t, tab.journal.String(), "socket closed")

				// Not SIGKILL, which forgets a freeze of the last second.
				g.Signal(syscall.SIGTERM)
				before := socketRequests(g)
				g.Run()
				rig.Eventually(t, "the page has tried three times to reconnect", func() bool { return socketRequests(g) >= before+3 })
				status := b.Look()
				rig.Equal(t, "state", status.State, "frozen")
				rig.Equal(t, "last use", status.LastUsedAt, lastUsed)
			})

			tab.open(url)
			tab.awaitText("First draft")
		})
	}
}

// socketRequests counts the WebSocket handshakes in the gateway's access log.
func socketRequests(g *rig.Gateway) int { return strings.Count(g.Log(), `"Upgrade":["websocket"]`) }
