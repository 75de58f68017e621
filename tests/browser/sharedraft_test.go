package browser

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestADraftSurvivesReloadsAndDoneSendsIt(t *testing.T) {
	g, tab := start(t, rig.Options{TLS: true})
	p := shareShop(g, tab, "phone")
	// The page would ask before leaving if a recording's next second were just on its way to the store.
	p.beforeEachPage(`addEventListener("beforeunload", (event) => event.stopImmediatePropagation())`)
	p.load()
	p.openSheet()
	tab.typeInto("#text", "半分 written")
	p.pick("#pick-files", "empty.txt", nil)
	tab.click(".remove")
	tab.click("#status button") // Undo
	p.pick("#pick-picture", "screenshot.png", screenshot(t))
	p.strikeThrough()
	p.reload() // while drawing

	tab.awaitText("Your draft is still here")
	p.openSheet()
	p.record("#record-voice")
	tab.typeInto("#note", "cut short")
	p.reload() // while recording

	tab.open(eval[string](tab, `document.querySelector("#own-tab").href`)) // as an app's built-in browser does, with no tabs
	tab.awaitText("Log in")
	p.load()
	tab.click("#done")
	tab.awaitText("Report sent")

	message := p.received()
	rig.Equal(t, "text", message.Text, "半分 written")
	p.wantContent(only(t, "files", message.Files), "empty.txt", nil)
	p.wantStruckThrough(only(t, "drawings", message.Annotations))
	recording := only(t, "recordings", message.Recordings)
	p.wantPlayable(recording, "audio/webm")
	wantTranscript(t, message, recording, "cut short")

	p.reload()
	rig.Equal(t, "a draft is left", p.shows("#unsent"), false)
	tab.wantNothingBlocked()
}

func TestADraftIsSharedByTabsAndDroppedWhenOld(t *testing.T) {
	g, first := start(t, rig.Options{})
	p := shareShop(g, first, "desktop")
	p.load()
	ctx, closeTab := chromedp.NewContext(first.ctx)
	defer closeTab()
	rig.Check(t, chromedp.Do(ctx))
	other := sharePage{&tab{t: t, ctx: ctx}, g, p.box, p.round}
	other.load()
	other.openSheet()
	other.typeInto("#text", "In both")
	p.await(`document.querySelector("#text").value === "In both"`)

	other.round = p.box.OpenReview("The next build", 3000)
	other.reload()
	p.reload()
	rig.Equal(t, "the draft after a visit to another review", p.shows("#unsent"), true)

	other.beforeEachPage(`{const now = Date.now(); Date.now = () => now + 31 * 24 * 3600e3}`)
	other.reload()
	p.reload()
	rig.Equal(t, "the draft after such a visit a month later", p.shows("#unsent"), false)
}

// The first report arrives, and its reply does not.
const loseOneReply = `{
	const real = fetch;
	window.fetch = async (url, options) => {
		const reply = await real(url, options);
		if (!url.endsWith("/report")) return reply;
		window.fetch = real;
		throw new TypeError("Failed to fetch");
	};
}`

func TestALargeRecordingGoesOnFromThePartThatFailed(t *testing.T) {
	g, tab := start(t, rig.Options{})
	p := shareShop(g, tab, "desktop")
	p.load()
	clip := make([]byte, 9<<20) // more than one request may carry
	_, _ = rand.Read(clip)
	p.pick("#pick-recording", "clip.mp4", clip)
	p.cutOff(`*\?offset=4194304`)
	tab.click("#send")
	tab.awaitText("Not sent, and your draft is kept")
	tab.wantAccessible()

	p.cutOff()
	p.reload()
	must(tab, chromedp.Evaluate[chromedp.Void](loseOneReply))
	p.send()

	p.wantContent(only(t, "recordings", p.received().Recordings), "clip.mp4", clip)
	rig.Equal(t, "times that the second part was sent", strings.Count(tab.journal.String(), "?offset=2097152\n"), 1)
	rig.Equal(t, "further reports", len(p.box.Look().LateReports), 0)
}

func TestAReviewThatEndsWhileAPersonWritesStillTakesTheReport(t *testing.T) {
	g, tab := start(t, rig.Options{})
	p := shareShop(g, tab, "phone")
	p.load()
	p.openSheet()
	tab.typeInto("#text", "I was not")
	next := p.box.OpenReview("The next build", 3000)
	tab.awaitText("There is a newer build")
	tab.awaitText("Your draft has not been sent")
	must(tab, chromedp.KeyEvent(" finished")) // the focus has stayed
	tab.wantAccessible()

	p.reload()
	tab.awaitText("There is a newer build")
	p.pick("#pick-files", "late.txt", []byte("late"))
	p.send()
	tab.wantAccessible()

	round := p.box.Resume(next.ReviewID, 0)
	var report answer
	g.Call("GET", "/v1/reports/"+only(t, "late reports", round.LateReports).ReportID, nil).Want(200).Into(&report)
	message := only(t, "messages", report.FromHuman)
	rig.Equal(t, "text", message.Text, "I was not finished")
	p.wantContent(only(t, "files", message.Files), "late.txt", []byte("late"))
	tab.wantNothingBlocked()
}

func TestABrowserThatStoresNothingWarnsAndKeepsARefusedDraft(t *testing.T) {
	g, tab := start(t, rig.Options{})
	p := shareShop(g, tab, "desktop")
	p.beforeEachPage(`indexedDB.open = () => { throw new DOMException("denied", "SecurityError"); }`)
	p.load()
	must(tab, chromedp.Focus(chromedp.CSS("#text")))
	const longest = 64 << 10
	devTools(tab, input.InsertText, input.InsertTextParams{Text: strings.Repeat("x", longest+1)})
	tab.awaitText("This browser cannot keep all of your draft")
	tab.click("#send")
	tab.awaitText("the limit is 65536")
	tab.typeInto("#text", kb.Backspace)
	p.send()
	rig.Equal(t, "the text's length", len(p.received().Text), longest)
	tab.wantNothingBlocked()
}
