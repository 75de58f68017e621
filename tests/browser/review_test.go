package browser

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/boxgate/boxgate/tests/rig"
)

const what = `请试用新的结账页面 🛒 <b>not bold</b> <script>alert(1)</script> & "quotes"`

var screens = map[string]chromedp.Action[chromedp.Void]{
	"phone":   chromedp.EmulateViewport(360, 640, chromedp.EmulateMobile, chromedp.EmulateTouch),
	"desktop": chromedp.EmulateViewport(1280, 800),
}

func TestTheSharePageFitsEachScreen(t *testing.T) {
	g, tab := start(t, rig.Options{})
	p := shareShop(g, tab, "phone")
	for name, screen := range screens {
		must(tab, screen)
		p.load()
		rig.Equal(t, name+": text", eval[string](tab, `document.querySelector(".what").innerText`), what)
		tab.awaitTextInFrame("Log in")
		rig.Equal(t, name+": parts that are cut off or covered", eval[[]string](tab, obscuredParts), []string{})
		tab.wantAccessible()
		p.openSheet()
		rig.Equal(t, name+": parts that are cut off or covered by the tools", eval[[]string](tab, obscuredParts), []string{})
	}
	tab.wantNothingBlocked()
}

const obscuredParts = `[...document.querySelectorAll(".what, a, iframe, textarea, button")].filter((part) => {
	if (!part.checkVisibility()) return false;
	const {left, top, right, bottom} = part.getBoundingClientRect();
	const fits = left >= 0 && top >= 0 && right <= visualViewport.width && bottom <= visualViewport.height;
	return !fits || visualViewport.scale !== 1 || !part.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
}).map((part) => part.outerHTML)`

func TestAPersonLogsInToTheFramedProductAndReports(t *testing.T) {
	overEachScheme(t, rig.Options{}, func(t *testing.T, g *rig.Gateway, tab *tab) {
		p := shareShop(g, tab, "phone")
		p.load()
		tab.awaitTextInFrame("Log in")
		tab.clickInFrame("button")
		tab.awaitTextInFrame("Welcome back")

		const report = "总价不对 😕 <i>twice</i>"
		p.openSheet()
		tab.click("#send")
		tab.awaitText("There is nothing to send yet")
		tab.typeInto("#text", report)
		p.send()

		message := p.received()
		rig.Equal(t, "message", []string{message.Text, message.Via}, []string{report, "link"})
		rig.Contains(t, eval[string](tab, `document.querySelector("#ending a").href`), g.URL, p.box.ID)
		tab.wantNothingBlocked()
	})
}

func TestDoneEndsAReviewWithoutAReport(t *testing.T) {
	g, tab := start(t, rig.Options{})
	p := shareShop(g, tab, "desktop")
	p.load()
	tab.click("#done")
	tab.awaitText("All done")

	answered := p.box.Resume(p.round.ReviewID, 0)
	rig.Equal(t, "outcome", answered.Outcome, "done")
	rig.Equal(t, "messages", len(answered.FromHuman), 0)
	tab.wantNothingBlocked()
}

func TestTextCanBeSentWithoutScripts(t *testing.T) {
	g, tab := start(t, rig.Options{})
	p := shareShop(g, tab, "phone")
	devTools(tab, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	tab.open(p.round.ShareURL)
	rig.Equal(t, "tools that need scripts are offered", p.shows("#tools") || p.shows("#open-sheet"), false)
	tab.typeInto("#text", "It works")
	tab.click("#send")
	tab.await(`document.querySelector("#ending").checkVisibility()`)
	rig.Equal(t, "text", p.received().Text, "It works")
}

func TestThePageTellsOfTheAgentsScripts(t *testing.T) {
	g, tab := start(t, rig.Options{})
	p := shareShop(g, tab, "phone")
	p.load()
	tab.awaitText("The agent can run scripts in the product’s page")
	tab.awaitTextInFrame("Log in")
	tab.awaitJournal("socket answered 101")

	const script = `document.title = "<b>新</b>"`
	p.box.Post("/scene", JSON{"script": script})
	tab.awaitText("The agent ran a script")
	tab.click("#scene summary")
	tab.awaitText(script)
	tab.wantAccessible()
}

func reviewShop(g *rig.Gateway) (rig.Box, rig.Round) {
	g.T.Helper()
	b := g.NewBox(nil)
	g.Serve(b, 3000, shop)
	return b, b.OpenReview(what, 3000)
}

// shop is as hard to frame as a product gets: it forbids that twice, and its cookie is for its own site alone.
func shop(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Frame-Options", "DENY")
	w.Header().Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'")
	switch {
	case r.Method == "POST":
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "ada", HttpOnly: true, SameSite: http.SameSiteStrictMode})
		http.Redirect(w, r, "http://localhost:3000/account", http.StatusSeeOther)
	case len(r.CookiesNamed("session")) > 0:
		fmt.Fprint(w, `<!doctype html><h1>Welcome back</h1>`)
	default:
		fmt.Fprint(w, `<!doctype html><form method="post"><button>Log in</button></form>`)
	}
}
