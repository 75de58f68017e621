package browser

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/boxgate/boxgate/tests/rig"
)

// signInToApp opens a page of the app, and gives the token that it asks for.
func (tab *tab) signInToApp(as rig.Client, path string) {
	tab.t.Helper()
	tab.open(as.URL + path)
	tab.typeInto("#token", as.Token+"\r")
	tab.awaitText("Home")
}

// awaitRefresh waits until the page has asked for itself once more, and had the answer.
func (tab *tab) awaitRefresh() {
	tab.t.Helper()
	now := eval[float64](tab, "performance.now()")
	tab.await(fmt.Sprintf(`performance.getEntriesByName(location.href, "resource").some((entry) => entry.startTime > %v)`, now))
}

// wantFitForEachScreen leaves the tab at a phone's size.
func (tab *tab) wantFitForEachScreen() {
	tab.t.Helper()
	for _, name := range []string{"desktop", "phone"} {
		must(tab, screens[name])
		rig.Equal(tab.t, name+": it scrolls sideways", eval[bool](tab, "document.documentElement.scrollWidth > Math.ceil(visualViewport.width * visualViewport.scale)"), false)
		tab.wantAccessible()
	}
	tab.wantNothingBlocked()
}

func (tab *tab) textContent(selector string) string {
	tab.t.Helper()
	return eval[string](tab, fmt.Sprintf("document.querySelector(%q).textContent", selector))
}

func (tab *tab) awaitPicture(selector string) {
	tab.t.Helper()
	tab.await(fmt.Sprintf("{const picture = document.querySelector(%q); picture.scrollIntoView(); picture.naturalWidth > 0}", selector))
}

func TestACardAppearsLiveAndItsReportNamesThePerson(t *testing.T) {
	g, tab := start(t, rig.Options{})
	tab.signInToApp(g.As("human", ""), "/")
	tab.awaitText("Nothing waits")
	var b rig.Box
	var round rig.Round
	tab.withoutPageLoad(func() {
		b = g.NewBox(JSON{"name": "<i>商店</i> 🛒"})
		g.Serve(b, 3000, shop)
		round = b.OpenReview(what+strings.Repeat("\nAnd more.", 5), 3000)
		tab.awaitText("请试用")
	})
	tab.awaitPicture(".shot")
	rig.Contains(t, tab.textContent(".card"), what, "<i>商店</i> 🛒")
	rig.Contains(t, eval[string](tab, "document.title"), "(1)")
	rig.Equal(t, "lines shown", eval[float64](tab, `{const words = document.querySelector(".words");
			Math.round(words.clientHeight / parseFloat(getComputedStyle(words).lineHeight))}`), 2)
	tab.wantFitForEachScreen()

	rig.Lacks(t, tab.journal.String(), "/qr?")
	tab.click(".card [popovertarget]")
	tab.awaitPicture(".qr:popover-open img")
	rig.Equal(t, "the link beside its code", tab.textContent(".qr code"), round.ShareURL)
	tab.wantAccessible()
	tab.click(".qr [popovertargetaction]")

	b.Freeze()
	used := b.Look().LastUsedAt
	tab.awaitText("Frozen")
	rig.Equal(t, "state and last use, with the app open", []any{b.Look().State, b.Look().LastUsedAt}, []any{"frozen", used})

	tab.click(".card .primary")
	tab.awaitTextInFrame("Log in")
	sharePage{tab: tab}.openSheet()
	tab.typeInto("#text", "Fine")
	tab.click("#send")
	answered := b.Resume(round.ReviewID, 20)
	rig.Equal(t, "who answered", answered.FromHuman[0].Via, "a human")
}

func TestPromptsAreAnsweredAndANoteOutlivesChanges(t *testing.T) {
	g, tab := start(t, rig.Options{Boxgate: "spawn prompt touch"})
	b := g.NewBox(nil).With(g.As("agent", ""))
	tab.signInToApp(g.As("human", ""), "/app/")
	ask := func(cmd string) (card string, reply func() rig.Reply) {
		before := len(g.Approvals())
		reply = rig.Later(func() rig.Reply { return b.Call("POST", "/exec", JSON{"cmd": cmd}) })
		rig.Eventually(t, "it waits", func() bool { return len(g.Approvals()) > before })
		card = "#prompt-" + g.Approvals()[before].ID
		tab.await(fmt.Sprintf(`!!document.querySelector("%s") && !document.querySelector("[aria-disabled]")`, card))
		return card, reply
	}

	// A press that lands on a button as it appears was meant for something else.
	eval[bool](tab, `new MutationObserver((_, observer) => {
		document.querySelector(".prompt .primary").click();
		observer.disconnect();
	}).observe(document.querySelector("#cards"), {childList: true}); true`)
	first, firstReply := ask("touch a")
	rig.Lacks(t, tab.journal.String(), "/approve")
	second, secondReply := ask("echo '<b>中文\u202e</b>'\ntouch b")
	rig.Equal(t, "all that would be done", tab.textContent(second+" pre"), `echo '<b>中文\u202e</b>'`+"\ntouch b")
	tab.click(second + " summary")
	tab.wantFitForEachScreen()
	tab.typeInto(second+" textarea", "不要")
	g.Answer("approve", nil)
	firstReply().Want(200)
	tab.await(fmt.Sprintf(`!document.querySelector("%s")`, first))
	third, thirdReply := ask("touch c")
	must(tab, chromedp.KeyEvent(" this"))
	tab.click(second + " .danger[value=once]")
	secondReply().WantError(403, "policy_denied", "a human refused", "不要 this")

	tab.await(fmt.Sprintf(`!document.querySelector("%s, [aria-disabled]")`, second))
	tab.click(third + " [value=box]")
	thirdReply().Want(200)
	b.Sh("touch c")
	tab.awaitText("Nothing waits")

	fourth, fourthReply := ask("touch d")
	tab.click(fourth + " .primary")
	fourthReply().Want(200)
	fifth, fifthReply := ask("touch d")
	tab.click(fifth + " summary")
	tab.typeInto(fifth+" textarea", "Too late")
	g.Answer("refuse", nil)
	fifthReply().Want(403)
	tab.await(fmt.Sprintf(`document.querySelector("%s.gone textarea").value === "Too late"`, fifth))
}

func TestATakeoverRequestIsAnsweredFromTheApp(t *testing.T) {
	g, tab := start(t, rig.Options{})
	b := g.NewAppBox(0)
	var request struct{ RequestID, Outcome, Message, By string }
	b.Call("POST", "/takeover/request", JSON{"what": what, "waitSec": 0}).Want(200).Into(&request)
	tab.signInToApp(g.As("human", ""), "/app/")
	tab.wantFitForEachScreen()
	tab.click(".card .primary")
	tab.awaitText("The AI asks you to take over")
	rig.Equal(t, "the request", tab.textContent(".request .words"), what)

	tab.click("#take")
	tab.awaitText("You have the box, and the AI waits")
	wantLocked(b)
	tab.wantFitForEachScreen()
	tab.typeInto("#message", "已登录 <ok>")
	tab.awaitJournal("/active")
	tab.awaitRefresh()
	tab.click("#hand-back button")
	b.Call("POST", "/takeover/request", JSON{"requestId": request.RequestID}).Want(200).Into(&request)
	rig.Equal(t, "what the agent learns", []string{request.Outcome, request.Message, request.By}, []string{"handed_back", "已登录 <ok>", "a human"})
	b.Sh("true")
	tab.awaitText("Earlier reviews")
}

func TestOnlyAPersonsOwnHandKeepsTheirHold(t *testing.T) {
	g, tab := start(t, rig.Options{})
	b, human := g.NewBox(nil), g.As("human", "")
	b.With(human).Call("POST", "/takeover", nil).Want(200)
	tab.signInToApp(human, "/app/boxes/"+b.ID)
	onlooker := b.With(g.Client)
	tab.awaitRefresh()
	used := onlooker.Look().LastUsedAt
	tab.awaitRefresh()
	rig.Equal(t, "the last sign of life, with the page left alone", onlooker.Look().LastUsedAt, used)
	tab.click("h1")
	rig.Eventually(t, "a press is a sign of life", func() bool { return onlooker.Look().LastUsedAt.After(used) })
}

func TestTheAuditLogIsFilteredAndPaged(t *testing.T) {
	g, tab := start(t, rig.Options{Boxgate: "spawn deny rm"})
	b := g.NewBox(nil)
	for i := range 52 {
		b.Call("POST", "/exec", JSON{"cmd": fmt.Sprintf("rm '<b>文件</b>-%d'", i)}).Want(403)
	}
	b.Sh("ls")
	tab.signInToApp(g.As("human", ""), "/app/audit?text=rm&within=1h")
	const entries = `document.querySelectorAll(".entries > li").length`
	tab.typeInto("[name=decision]", "Deny")
	tab.click(".filters button")
	tab.await(`location.search.includes("deny") && ` + entries + " === 50")
	tab.click("[rel=next]")
	tab.await(entries + " === 2")
	tab.awaitText("<b>文件</b>-0")
	rig.Equal(t, "the filter", eval[string](tab, `document.querySelector("[name=decision]").value`), "deny")
	tab.wantFitForEachScreen()

	tab.open(g.URL + "/app/audit?decision=allow&text=rm+&box=" + b.ID)
	tab.awaitText("No entries match")
	tab.open(g.URL + "/app/audit?decision=maybe")
	tab.awaitText("That did not work")
	tab.wantFitForEachScreen()
}
