package browser

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestAScriptRunsInThePageThatThePersonHasOpen(t *testing.T) {
	const page = `<!doctype html><title>Cart</title><script nonce="n">window.total = 3; navigator.serviceWorker?.register("/worker.js")</script><p>Three items`
	overEachScheme(t, rig.Options{}, func(t *testing.T, g *rig.Gateway, tab *tab) {
		b := g.NewBox(nil)
		g.Serve(b, 3000, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/worker.js" { // it answers every page with the app, as those of single-page apps do
				w.Header().Set("Content-Type", "text/javascript")
				fmt.Fprint(w, `onfetch = (e) => { if (e.request.mode === "navigate" && e.request.method === "GET") e.respondWith(fetch("/")) }`)
				return
			}
			if g.TLS {
				w.Header().Set("Content-Security-Policy", "script-src 'nonce-n'; worker-src 'self'")
			}
			fmt.Fprint(w, page)
		})
		scene := func(script string) rig.Reply { return b.Call("POST", "/scene", JSON{"script": script}) }
		scene("1").WantError(409, "conflict", "no waiting review")
		round := b.OpenReview("Look", 3000)
		scene("1").WantError(409, "conflict", "nobody has")
		rig.Equal(t, "the product's own page", g.Get(round.ProductURL+"/.boxgate/scene").Body, page)

		tab.open(round.ShareURL)
		tab.awaitTextInFrame("Three items")
		rig.Eventually(t, "the page has connected", func() bool { return scene("navigator.serviceWorker?.ready").Status == 200 })
		for script, want := range map[string]string{
			`const n = total + 1; [document.title, n, window.total]`:   `["Cart",4,3]`,
			`document.querySelectorAll("p")`:                           `["<p>Three items</p>"]`,
			`(async () => (await fetch("/worker.js")).status)()`:       `200`,
			`new Promise((done) => setTimeout(() => done("晚 🎉"), 10))`: `"晚 🎉"`,
			`undefined`: `null`,
		} {
			rig.Equal(t, script, scene(script).Want(200).Body, `{"value":`+want+`,"path":"/"}`+"\n")
		}
		scene("nope()").WantError(400, "invalid", "ReferenceError", "nope")
		scene(`"界".repeat(300000)`).WantError(400, "invalid", "limit")
		scene("parent.document.cookie").WantError(400, "invalid", "SecurityError")
		rig.Equal(t, "after errors", scene(`"界".repeat(250000).length`).Want(200).Body, `{"value":250000,"path":"/"}`+"\n")
	})
}
