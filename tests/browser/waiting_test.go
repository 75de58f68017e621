package browser

import (
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestTheWaitingPageGoesOnOnceThePortOpens(t *testing.T) {
	overEachScheme(t, rig.Options{}, func(t *testing.T, g *rig.Gateway, tab *tab) {
		b := g.NewBox(nil)
		origin := b.Declare(JSON{"port": 3000}).URL
		link := origin + "/cart?item=7#total"
		tab.open(link)
		tab.awaitText("Nothing here yet")
		tab.await(`performance.getEntriesByType("resource").length >= 2`) // it has asked, and asked again

		b.Exec(JSON{"cmd": "app serve 127.0.0.1:3000", "background": true})
		tab.awaitText(b.ID)
		rig.Equal(t, "address", eval[string](tab, "location.href"), link)
		tab.wantNothingBlocked()
	})
}
