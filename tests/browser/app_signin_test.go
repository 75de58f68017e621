package browser

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestALinkSignsInToTheAppAndItsPrivateServices(t *testing.T) {
	g, tab := start(t, rig.Options{TLS: true})
	b := g.NewBox(JSON{"name": "shop"})
	g.Serve(b, 3000, plainPage)
	b.Declare(JSON{"port": 3000, "access": "private"})
	var link struct{ URL string }
	g.As("human", "").Call("POST", "/v1/signin-links", nil).Want(201).Into(&link)

	tab.open(link.URL)
	tab.awaitText("Sign in as a human?")
	tab.wantFitForEachScreen()
	tab.click("button")
	tab.awaitText("Waiting for you")
	tab.open(eval[string](tab, `document.querySelector("[aria-label='Use shop']").href`))
	tab.awaitText("This is /")

	tab.open(g.URL + "/app/")
	tab.click("[popovertarget=account]")
	tab.wantAccessible()
	tab.click("#account button")
	tab.awaitText("Your token")
	tab.open(g.URL + "/app/")
	tab.awaitText("Your token")
	tab.open(link.URL)
	tab.awaitText("This link was used")
	tab.wantFitForEachScreen()
}

func TestABoxsOwnPageCannotActInTheApp(t *testing.T) {
	g, tab := start(t, rig.Options{})
	b := g.NewBox(nil)
	var issued struct{ ID, Token string }
	g.Call("POST", "/v1/tokens", JSON{"name": "someone", "role": "human"}).Want(201).Into(&issued)
	person, page := g.Client, g.URL+"/app/boxes/"+b.ID
	person.Token = issued.Token
	tab.signInToApp(person, "/app/")

	tab.open(g.Serve(b, 3000, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method="post" action="%s/takeover"><button>Play</button></form>`, page)
	}))
	tab.click("button")
	tab.awaitText("Waiting for you")
	rig.Equal(t, "taken over", b.Look().Takeover, false)

	g.Call("DELETE", "/v1/tokens/"+issued.ID, nil).Want(200)
	tab.awaitText("Your token")
}
