package browser

import (
	"fmt"
	"net/http"
	"testing"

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
	_, round := reviewShop(g)
	for name, screen := range screens {
		must(tab, screen)
		tab.open(round.ShareURL)
		rig.Equal(t, name+": text", eval[string](tab, `document.querySelector(".what").innerText`), what)
		tab.awaitTextInFrame("Log in")
		rig.Equal(t, name+": parts that are cut off or covered", eval[[]string](tab, obscuredParts), []string{})
		tab.wantAccessible()
	}
	tab.wantNothingBlocked()
}

const obscuredParts = `[...document.querySelectorAll(".what, a, iframe, textarea, button")].filter((part) => {
	const {left, top, right, bottom} = part.getBoundingClientRect();
	const fits = left >= 0 && top >= 0 && right <= visualViewport.width && bottom <= visualViewport.height;
	return !fits || visualViewport.scale !== 1 || document.elementFromPoint((left + right) / 2, (top + bottom) / 2) !== part;
}).map((part) => part.outerHTML)`

func TestAPersonLogsInToTheFramedProductAndReports(t *testing.T) {
	overEachScheme(t, rig.Options{}, func(t *testing.T, g *rig.Gateway, tab *tab) {
		b, round := reviewShop(g)
		must(tab, screens["phone"])
		tab.open(round.ShareURL)
		tab.awaitTextInFrame("Log in")
		tab.clickInFrame("button")
		tab.awaitTextInFrame("Welcome back")

		const report = "总价不对 😕 <i>twice</i>"
		tab.typeInto("textarea", report)
		tab.click("button.primary")
		tab.awaitText("Report sent")

		answered := b.Resume(round.ReviewID, 0)
		rig.Equal(t, "outcome", answered.Outcome, "report")
		rig.Equal(t, "messages", answered.FromHuman, []struct{ Text, Via string }{{report, "link"}})
		tab.wantNothingBlocked()
	})
}

func TestDoneEndsAReviewWithoutAReport(t *testing.T) {
	g, tab := start(t, rig.Options{})
	b, round := reviewShop(g)
	must(tab, screens["desktop"])
	tab.open(round.ShareURL)
	tab.click("button[formaction$='/done']")
	tab.awaitText("All done")

	answered := b.Resume(round.ReviewID, 0)
	rig.Equal(t, "outcome", answered.Outcome, "done")
	rig.Equal(t, "messages", len(answered.FromHuman), 0)
	tab.wantNothingBlocked()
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
