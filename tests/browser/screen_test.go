package browser

import (
	"context"
	"fmt"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/boxgate/boxgate/tests/rig"
)

// A spot is a place in the browser's window, or on the box's screen.
type spot struct{ X, Y float64 }

// inXterm is far from the screen's middle, where the pointer starts. Keys go to the window under the pointer.
var inXterm = spot{200, 120}

// boxWithXterm has a window that writes each byte that is typed in it to the file typed.
func boxWithXterm(t *testing.T, g *rig.Gateway) rig.Box {
	t.Helper()
	rig.Need(t, "Xtigervnc")
	rig.Need(t, "xterm")
	b := g.NewBox(JSON{"name": "terminal"})
	b.Exec(JSON{"background": true, "cmd": `LC_ALL=C.UTF-8 exec xterm -geometry 60x16+40+40 -bg white -xrm '*backarrowKey: false' -e sh -c 'stty raw; exec cat > typed'`})
	rig.Eventually(t, "xterm runs", func() bool { return b.Succeeds("test -e typed") })
	return b
}

func awaitTyped(t *testing.T, b rig.Box, want string) {
	t.Helper()
	var got string
	rig.Eventually(t, fmt.Sprintf("xterm has as much as %q", want), func() bool {
		got = b.Download("typed").Want(200).Body
		return len(got) >= len(want)
	})
	rig.Equal(t, "what xterm got", got, want)
}

const screenCanvas = `document.querySelector("box-screen[data-state=connected] canvas")`

func (tab *tab) awaitXterm() {
	tab.t.Helper()
	tab.await(fmt.Sprintf(`%s.getContext("2d").getImageData(%v, %v, 1, 1).data[0] > 200`, screenCanvas, inXterm.X, inXterm.Y))
}

// onScreen returns where the window shows a spot of the box's screen.
func (tab *tab) onScreen(at spot) spot {
	tab.t.Helper()
	return eval[spot](tab, fmt.Sprintf(`{
		document.querySelector("box-screen").scrollIntoView({block: "nearest"});
		const canvas = %s, {left, top, width} = canvas.getBoundingClientRect(), scale = width / canvas.width;
		({X: left + %v * scale, Y: top + %v * scale})}`, screenCanvas, at.X, at.Y))
}

func (tab *tab) clickXterm() {
	tab.t.Helper()
	at := tab.onScreen(inXterm)
	must(tab, chromedp.MouseClickXY(at.X, at.Y))
}

// pressKeys types as a real keyboard does, whose key gives no text if the page has taken it.
func (tab *tab) pressKeys(keys string, options ...chromedp.KeyOption) {
	tab.t.Helper()
	must(tab, chromedp.KeyEvent(keys, append(options, func(p *input.DispatchKeyEventParams) {
		if p.Type == "keyDown" {
			p.Type = "rawKeyDown"
		}
	})...))
}

func devTools[Params, Result any](tab *tab, command cdp.Command[Params, Result], params Params) {
	tab.t.Helper()
	must(tab, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, command, params)
		return err
	}))
}

// gesture puts fingers down at the first spots, moves them through the others, and lifts them.
func (tab *tab) gesture(steps ...[]spot) {
	tab.t.Helper()
	kind := input.DispatchTouchEventTypeTouchStart
	for _, fingers := range steps {
		var points []*input.TouchPoint
		for i, at := range fingers {
			points = append(points, &input.TouchPoint{X: at.X, Y: at.Y, ID: new(float64(i))})
		}
		devTools(tab, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: kind, TouchPoints: points})
		kind = input.DispatchTouchEventTypeTouchMove
	}
	devTools(tab, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: input.DispatchTouchEventTypeTouchEnd, TouchPoints: []*input.TouchPoint{}})
}

func (tab *tab) tapOnScreenBar(selector string) {
	tab.t.Helper()
	tab.gesture([]spot{eval[spot](tab, fmt.Sprintf(`{
		const {x, y, width, height} = document.querySelector(%q).getBoundingClientRect();
		({X: x + width / 2, Y: y + height / 2})}`, "box-screen "+selector))})
}

func openScreenCard(b rig.Box) (round rig.Round) {
	b.Call("POST", "/review", JSON{"what": what, "open": "box", "waitSec": 0}).Want(200).Into(&round)
	return round
}

func wantLocked(b rig.Box) {
	b.Client.T.Helper()
	b.Call("POST", "/exec", JSON{"cmd": "true"}).WantError(423, "box_taken_over")
}

func TestAPersonTypesIntoAnXProgramWhileExecGets423(t *testing.T) {
	g, tab := start(t, rig.Options{TLS: true})
	b := boxWithXterm(t, g)
	round := openScreenCard(b)
	b.Freeze()
	must(tab, screens["desktop"])
	tab.open(round.ShareURL)
	tab.awaitXterm()
	wantLocked(b)

	tab.clickXterm()
	tab.pressKeys("Hi, box!" + kb.Tab + kb.Escape + kb.Backspace + kb.Enter)
	awaitTyped(t, b, "Hi, box!\t\x1b\x7f\r")
	wantLocked(b)
	tab.wantAccessible()

	tab.awaitText("Shift+Esc leaves the screen")
	tab.pressKeys(kb.Escape, chromedp.KeyModifiers(chromedp.ModifierShift))
	rig.Equal(t, "the focus after Shift+Esc", eval[string](tab, "document.activeElement.textContent"), "Keyboard")
	tab.pressKeys("x" + kb.Enter + "y") // which presses that button
	awaitTyped(t, b, "Hi, box!\t\x1b\x7f\ry")
	tab.wantNothingBlocked()
}

func TestAPhoneTapsZoomsAndTypesOnTheScreen(t *testing.T) {
	g, tab := start(t, rig.Options{})
	b := boxWithXterm(t, g)
	must(tab, screens["phone"])
	tab.open(openScreenCard(b).ShareURL)
	tab.awaitXterm()
	tab.wantAccessible()

	width := screenCanvas + ".getBoundingClientRect().width"
	rig.Equal(t, "the screen's width at first", eval[float64](tab, width), 360)
	middle := tab.onScreen(spot{640, 400})
	apart := func(by float64) []spot { return []spot{{middle.X - by, middle.Y}, {middle.X + by, middle.Y}} }
	tab.gesture(apart(30), apart(90), apart(100), apart(120))
	tab.await(width + " > 1000")
	rig.Eventually(t, "two fingers have brought xterm into view", func() bool {
		moved := func(by float64) []spot { return []spot{{60 + by, middle.Y - 60 + by}, {120 + by, middle.Y - 60 + by}} }
		tab.gesture(moved(0), moved(40), moved(80), moved(120))
		return eval[float64](tab, `{const view = document.querySelector(".screen-view"); view.scrollLeft + view.scrollTop}`) == 0
	})
	tab.gesture([]spot{tab.onScreen(inXterm)})
	const typing = `document.activeElement.matches("box-screen textarea")`
	rig.Equal(t, "a tap brings up the keyboard", eval[bool](tab, typing), false)

	// A phone's keyboard gives text and edits, and no keys.
	tab.tapOnScreenBar("[data-do=type]")
	tab.await(typing)
	eval[bool](tab, `document.execCommand("delete")`)
	devTools(tab, input.InsertText, input.InsertTextParams{Text: "Ok "})
	devTools(tab, input.ImeSetComposition, input.ImeSetCompositionParams{Text: "nihao", SelectionStart: 5, SelectionEnd: 5})
	devTools(tab, input.InsertText, input.InsertTextParams{Text: "你好"})
	devTools(tab, input.InsertText, input.InsertTextParams{Text: "🛒"})
	awaitTyped(t, b, "\x7fOk 你好🛒")

	devTools(tab, input.ImeSetComposition, input.ImeSetCompositionParams{Text: "ls", SelectionStart: 2, SelectionEnd: 2})
	for _, key := range []string{"Tab", "Escape", "Backspace", "ArrowUp", "Enter", "ControlLeft"} {
		tab.tapOnScreenBar("[data-key=" + key + "]")
	}
	tab.await(`document.querySelector("[data-key=ControlLeft]").ariaPressed === "true" && ` + typing)
	devTools(tab, input.InsertText, input.InsertTextParams{Text: "cc"})
	awaitTyped(t, b, "\x7fOk 你好🛒ls\t\x1b\x7f\x1b[A\r\x03c")
	wantLocked(b)
	tab.wantNothingBlocked()
}

func TestAWatcherLocksNothingAndTypesNothingUntilTheyTakeOver(t *testing.T) {
	g, tab := start(t, rig.Options{})
	b := boxWithXterm(t, g)
	b.Freeze()
	must(tab, screens["desktop"])
	tab.signInToApp(g.As("human", ""), "/app/boxes/"+b.ID)
	tab.awaitRefresh()
	rig.Equal(t, "state before watching", b.Look().State, "frozen")

	tab.click("#watch")
	tab.awaitXterm()
	tab.wantAccessible()
	// Even if the page does send input, the gateway drops it.
	eval[bool](tab, `document.querySelector("box-screen").toggleAttribute("operate", true)`)
	tab.clickXterm()
	tab.pressKeys("watching")
	b.Sh("true")

	tab.click("#take")
	tab.awaitText("You have the box, and the AI waits")
	wantLocked(b)
	tab.awaitXterm()
	tab.clickXterm()
	tab.pressKeys("mine")
	awaitTyped(t, b, "mine")

	tab.click("#hand-back button")
	tab.await(`!!document.querySelector("box-screen:not([operate])")`)
	b.Sh("true")
	tab.click("#watch")
	tab.await(`!document.querySelector("box-screen")`)
	tab.wantNothingBlocked()
}

func TestTheScreenComesBackAfterARestartAndSaysWhyItEnds(t *testing.T) {
	g, tab := start(t, rig.Options{})
	b := boxWithXterm(t, g)
	tab.signInToApp(g.Client, "/app/boxes/"+b.ID)
	tab.click("#take")
	tab.awaitXterm()
	tab.withoutPageLoad(func() {
		g.Signal(syscall.SIGKILL)
		tab.awaitText("The connection was lost")
		tab.awaitText("The gateway cannot be reached")
		g.Run()
		tab.awaitXterm()
		tab.clickXterm()
		tab.pressKeys("back")
		awaitTyped(t, b, "back")
	})

	b = g.NewBox(nil)
	b.Sh("touch /tmp/.X99-lock")
	tab.open(g.URL + "/app/boxes/" + b.ID)
	tab.click("#watch")
	tab.awaitText("Another X server has the display")
	tab.wantAccessible()
	b.Sh("rm /tmp/.X99-lock")
	tab.click("[data-do=connect]")
	tab.await("!!" + screenCanvas)
}
