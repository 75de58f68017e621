package browser

import (
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestViteReloadsHot(t *testing.T) {
	overEachScheme(t, withNode(t), func(_ *testing.T, g *rig.Gateway, tab *tab) {
		b := g.NewBox(nil)
		tab.open(vite.run(b))
		tab.awaitText("First draft")
		tab.awaitJournal(vite.connected)

		tab.withoutPageLoad(func() {
			edit(b, "main.js", "First draft", "Second draft")
			tab.awaitText("Second draft")
		})
	})
}

func TestNextRunsAServerActionAndReloadsHot(t *testing.T) {
	overEachScheme(t, withNode(t), func(_ *testing.T, g *rig.Gateway, tab *tab) {
		b := g.NewBox(nil)
		tab.open(next.run(b))
		tab.awaitText("First draft")
		tab.awaitJournal(next.connected)

		tab.withoutPageLoad(func() {
			tab.await(`!document.querySelector("button").disabled`)
			tab.typeInto("input[name=name]", "Ada")
			tab.click("button")
			tab.awaitText("Hello, Ada, from " + b.ID)

			edit(b, "app/page.jsx", "First draft", "Second draft")
			tab.awaitText("Second draft")
		})
	})
}

func TestDjangoAcceptsAProtectedForm(t *testing.T) {
	rig.Need(t, "/usr/bin/django-admin") // a box sees no other
	overEachScheme(t, rig.Options{}, func(t *testing.T, g *rig.Gateway, tab *tab) {
		url := django.run(g.NewBox(nil))
		rig.Contains(t, g.Fetch("POST", url, "name=Eve").Want(403).Body, "CSRF")

		tab.open(url)
		tab.typeInto("input[name=name]", "Ada")
		tab.click("button")
		tab.awaitText("Hello, Ada")
	})
}
