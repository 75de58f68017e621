package browser

import (
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestTheWaitingPageGoesOnOnceThePortOpens(t *testing.T) {
	overEachScheme(t, rig.Options{}, func(t *testing.T, g *rig.Gateway, tab *tab) {
		b := g.NewBox(nil)
		link := b.Declare(JSON{"port": 3000}).URL + "/cart?item=7#total"
		tab.open(link)
		tab.awaitText("Nothing here yet")
		tab.await(`performance.getEntriesByType("resource").length >= 2`) // it has asked, and asked again

		g.Serve(b, 3000, plainPage)
		tab.awaitText("This is /cart")
		rig.Equal(t, "address", eval[string](tab, "location.href"), link)
		tab.wantNothingBlocked()
	})
}
