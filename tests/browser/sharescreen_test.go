package browser

import (
	"image/color"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestAPhoneDrawsOnABoxsScreenAndItsReportFreesTheBox(t *testing.T) {
	g, tab := start(t, rig.Options{}) // without HTTPS, so the browser can capture nothing
	b := boxWithXterm(t, g)
	p := sharePage{tab, g, b, openScreenCard(b)}
	must(tab, screens["phone"])
	p.load()
	tab.awaitXterm()
	wantLocked(b)
	tab.wantAccessible()

	p.openSheet()
	tab.click("#draw")
	tab.click("#draw-on-screen")
	p.strikeThrough()
	tab.click("#keep-drawing")
	p.send()

	drawing := p.wantStruckThrough(only(t, "drawings", p.received().Annotations))
	rig.Equal[color.Color](t, "xterm in the drawing", color.GrayModel.Convert(drawing.At(int(inXterm.X), int(inXterm.Y))), color.Gray{Y: 0xff})
	rig.Eventually(t, "commands run again", func() bool { return b.Call("POST", "/exec", JSON{"cmd": "true"}).Status == 200 })
	tab.wantNothingBlocked()
}
