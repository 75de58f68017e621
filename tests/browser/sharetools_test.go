package browser

import (
	"image"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestAWaitingAgentGetsAllThatAPersonSends(t *testing.T) {
	t.Parallel()
	for screen := range screens {
		t.Run(screen, func(t *testing.T) {
			g, tab := start(t, rig.Options{TLS: true})
			p := shareShop(g, tab, screen)
			agent := rig.ConnectMCP(t, g.MCPAt("/mcp", "Boxgate-Wait-Sec", "600"), "")
			waiter := make(chan rig.Reply, 1)
			go func() {
				defer close(waiter)
				waiter <- agent.Tool("sandbox_review", JSON{"id": p.box.ID, "reviewId": p.round.ReviewID})
			}()
			p.box.Freeze()

			p.load()
			tab.awaitTextInFrame("Log in")
			tab.clickInFrame("button")
			tab.awaitTextInFrame("Welcome back")
			rig.Equal(t, "state", p.box.Look().State, "ready")

			p.openSheet()
			tab.typeInto("#text", "The total is wrong")
			tab.click("#draw")
			tab.click("#draw-on-shot")
			p.strikeThrough()
			tab.click("#keep-drawing")
			log := []byte("total: 总价 \x00\xff")
			p.pick("#pick-files", "<b>日志.txt", log)
			tab.awaitText("<b>日志.txt")
			p.record("#record-screen")
			tab.typeInto("#note", "here it jumps\r")
			tab.typeInto("#note", "and here, with no Enter")
			tab.click("#stop-recording")
			tab.awaitText("Add a note at")
			tab.wantAccessible()
			p.send()

			var got answer
			(<-waiter).Want(200).Into(&got)
			rig.Equal(t, "outcome", got.Outcome, "report")
			message := only(t, "messages", got.FromHuman)
			rig.Equal(t, "text", message.Text, "The total is wrong")
			p.wantContent(only(t, "files", message.Files), "<b>日志.txt", log)
			p.wantStruckThrough(only(t, "drawings", message.Annotations))
			recording := only(t, "recordings", message.Recordings)
			p.wantPlayable(recording, "video/webm")
			wantTranscript(t, message, recording, "here it jumps", "and here, with no Enter")
			tab.wantNothingBlocked()
		})
	}
}

func wantTranscript(t *testing.T, message humanMessage, recording attachment, want ...string) {
	t.Helper()
	var lines []string
	for _, line := range message.Transcript {
		lines = append(lines, line.Text)
		rig.Equal(t, "the recording of "+line.Text, line.Recording, recording.ID)
		rig.Equal(t, line.Text+" has a time", line.AtSec > 0, true)
	}
	rig.Equal(t, "transcript", lines, want)
}

// Real recognition needs its maker's servers. This one hears a first guess, and then corrects it.
const speechStandIn = `window.listeners = 0;
window.SpeechRecognition = class {
	start() { window.listeners++; window.hear = (...lines) => this.onresult({resultIndex: 0, results: lines.map((transcript) => [{transcript}])}); }
	stop() { window.listeners--; this.onend(); }
}`

func TestAPhoneWithoutScreenCaptureHasVoiceAndItsOwnScreenshots(t *testing.T) {
	g, tab := start(t, rig.Options{TLS: true})
	p := shareShop(g, tab, "phone")
	p.beforeEachPage("delete MediaDevices.prototype.getDisplayMedia;" + speechStandIn)
	p.load()
	p.openSheet()

	tab.click("#draw")
	rig.Equal(t, "a capture is offered", p.shows("#draw-on-screen"), false)
	tab.wantAccessible()
	tab.click("#draw-choices .bare")
	p.pick("#pick-picture", "broken.png", []byte("no picture"))
	tab.awaitText("cannot read the picture")
	p.pick("#pick-picture", "screenshot.png", screenshot(t))
	p.strikeThrough()
	tab.wantAccessible()
	tab.click("#keep-drawing")

	p.record("#record-voice")
	rig.Equal(t, "listeners before the person asks for one", eval[int](tab, "listeners"), 0)
	tab.wantAccessible()
	tab.click("#stop-recording")
	tab.click(`[aria-label="Remove voice-1.webm"]`)

	tab.click("#record")
	tab.awaitText("This browser cannot record the screen")
	rig.Equal(t, "a screen recording is offered", p.shows("#record-screen"), false)
	tab.wantAccessible()
	tab.click("#speech input")
	tab.click("#record-choices .bare")
	p.record("#record-voice")
	must(tab, chromedp.Evaluate[chromedp.Void](`hear("the cat"); hear("the cart is empty", "it should not be")`))
	tab.click("#stop-recording")
	tab.await("listeners === 0")
	p.send()

	message := p.received()
	drawing := p.wantStruckThrough(only(t, "drawings", message.Annotations))
	rig.Equal(t, "the drawing's size", drawing.Bounds().Max, image.Pt(600, 1200))
	recording := only(t, "recordings", message.Recordings)
	p.wantPlayable(recording, "audio/webm")
	wantTranscript(t, message, recording, "the cart is empty", "it should not be")
	tab.wantNothingBlocked()
}

func TestWithoutHTTPSThePageSaysWhyItCannotRecord(t *testing.T) {
	g, tab := start(t, rig.Options{})
	p := shareShop(g, tab, "phone")
	p.load()
	p.openSheet()
	tab.click("#record")
	tab.awaitText("only on pages with HTTPS")
	rig.Equal(t, "a recording is offered", p.shows("#record-voice") || p.shows("#record-screen"), false)
	tab.click("#record-choices .bare")

	clip := []byte("in a format that this browser cannot play")
	p.pick("#pick-recording", "clip.mp4", clip)
	tab.click(".transcript button")
	tab.typeInto(".transcript textarea", "right at the start")
	p.send()

	message := p.received()
	p.wantContent(only(t, "recordings", message.Recordings), "clip.mp4", clip)
	rig.Equal(t, "note", only(t, "transcript", message.Transcript).Text, "right at the start")
	tab.wantNothingBlocked()
}

func TestTheKeyboardDrawsOnACaptureOfTheScreen(t *testing.T) {
	g, tab := start(t, rig.Options{TLS: true})
	p := shareShop(g, tab, "desktop")
	p.load()
	tab.typeInto("#text", "See the line"+kb.Tab+kb.Enter)
	tab.await(`document.querySelector("#draw-choices").open`)
	must(tab, chromedp.KeyEvent(kb.Tab+kb.Enter))
	tab.await(`document.querySelector("#drawing").open`)
	must(tab, chromedp.KeyEvent(kb.Tab+kb.ArrowLeft+" "+strings.Repeat(kb.ArrowRight, 5)+" "+kb.Escape))
	tab.await(`!document.querySelector("#drawing").open`)
	must(tab, chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(kb.ModifierCtrl)))
	tab.awaitText("Report sent")

	p.wantStruckThrough(only(t, "drawings", p.received().Annotations))
	tab.wantNothingBlocked()
}
