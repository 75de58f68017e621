//go:build full

package browser

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

// WebKit is the engine of every browser on an iPhone. Under its driver it stores things as a private tab does.
func TestWebKitUsesTheProductDrawsAndKeepsADraft(t *testing.T) {
	// Under an ending that is no public suffix, such as .test, it takes the frame for a third party and drops its cookies.
	g := rig.Start(t, rig.Options{TLS: true, Domain: "box.example.home.arpa"})
	browser := startWebKit(t, g)
	p := sharePage{tab: &tab{t: t}, g: g} // for what it checks of a report
	p.box, p.round = reviewShop(g)
	p.box.Freeze()

	browser.call("/url", JSON{"url": p.round.ShareURL})
	browser.awaitText(what)
	browser.call("/frame", JSON{"id": 0})
	browser.awaitText("Log in")
	browser.await(`document.querySelector("button").click() ?? true`) // the driver's clicks miss what is in a frame
	browser.awaitText("Welcome back")
	browser.call("/frame/parent", JSON{})

	browser.click("#open-sheet")
	browser.typeInto("#text", "From WebKit")
	browser.click("#draw")
	browser.click("#draw-on-shot")
	browser.dragAcross("#easel canvas")
	browser.click("#keep-drawing")
	picture := filepath.Join(t.TempDir(), "screenshot.png")
	rig.Check(t, os.WriteFile(picture, screenshot(t), 0o600))
	browser.typeInto("#pick-files", picture)
	browser.awaitText("screenshot.png")

	browser.await(draftIsStored)
	browser.call("/refresh", JSON{})
	browser.awaitText("Your draft is still here")
	browser.click("#open-sheet")
	browser.click("#send")
	browser.awaitText("Report sent")

	message := p.received()
	rig.Equal(t, "text", message.Text, "From WebKit")
	p.wantStruckThrough(only(t, "drawings", message.Annotations))
	p.wantContent(only(t, "files", message.Files), "screenshot.png", screenshot(t))
}
