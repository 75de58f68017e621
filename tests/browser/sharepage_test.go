package browser

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/boxgate/boxgate/tests/rig"
)

// A sharePage is a review's link, open in a tab.
type sharePage struct {
	*tab
	g     *rig.Gateway
	box   rig.Box
	round rig.Round
}

// shareShop hands over the shop, and has not opened the link yet.
func shareShop(g *rig.Gateway, tab *tab, screen string) sharePage {
	g.T.Helper()
	b, round := reviewShop(g)
	must(tab, screens[screen])
	return sharePage{tab, g, b, round}
}

const toolsAreReady = `!document.querySelector("#tools").hidden`

// load opens the link, or opens it again.
func (p sharePage) load() {
	p.t.Helper()
	p.open(p.round.ShareURL)
	p.await(toolsAreReady)
}

// openSheet brings up the report's tools, which a phone keeps out of the product's way.
func (p sharePage) openSheet() {
	p.t.Helper()
	p.await(toolsAreReady)
	if p.shows("#open-sheet") {
		p.click("#open-sheet")
	}
}

func (p sharePage) shows(selector string) bool {
	p.t.Helper()
	return eval[bool](p.tab, fmt.Sprintf("document.querySelector(%q).checkVisibility()", selector))
}

const draftIsStored = `import("/assets/share-draft.js").then(({draft}) => !draft.atRisk)`

// reload loads the page again once the draft is stored, since it would ask before leaving otherwise.
func (p sharePage) reload() {
	p.t.Helper()
	rig.Eventually(p.t, "the draft is stored", func() bool { return eval[bool](p.tab, draftIsStored) })
	p.load()
}

// pick chooses a file for one of the page's file inputs.
func (p sharePage) pick(picker, name string, content []byte) {
	p.t.Helper()
	path := filepath.Join(p.t.TempDir(), name)
	rig.Check(p.t, os.WriteFile(path, content, 0o600))
	must(p.tab, chromedp.SetUploadFiles(chromedp.CSS(picker), []string{path}))
}

// strikeThrough draws a level line through the picture's middle, with a finger where there is a touch screen.
func (p sharePage) strikeThrough() {
	p.t.Helper()
	p.await(`document.querySelector("#drawing").open`)
	easel := eval[struct{ X, Y, Width, Height float64 }](p.tab, `document.querySelector("#easel canvas").getBoundingClientRect().toJSON()`)
	from, to, y := easel.X+easel.Width/4, easel.X+easel.Width*3/4, easel.Y+easel.Height/2
	if eval[int](p.tab, "navigator.maxTouchPoints") == 0 {
		must(p.tab, chromedp.DragAndDropXY(from, y, to, y))
		return
	}
	p.gesture([]spot{{from, y}}, []spot{{to, y}})
}

// record starts a recording, and returns when it has some content.
func (p sharePage) record(choice string) {
	p.t.Helper()
	p.click("#record")
	p.click(choice)
	rig.Eventually(p.t, "something is recorded", func() bool {
		return eval[bool](p.tab, `import("/assets/share-draft.js").then(({draft}) =>
			!document.querySelector("#recorder").hidden && draft.attachments.at(-1).chunks.length > 0)`)
	})
}

func (p sharePage) send() {
	p.t.Helper()
	p.click("#send")
	p.await(`document.querySelector("#share").matches(".sent:not(.drafting)")`)
	p.awaitText("Report sent")
}

// beforeEachPage runs a script before the page's own, to make the browser a different one.
func (p sharePage) beforeEachPage(script string) {
	p.t.Helper()
	devTools(p.tab, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: script})
}

// cutOff makes the requests fail whose URLs match a pattern, and no others.
func (p sharePage) cutOff(patterns ...string) {
	p.t.Helper()
	var params network.SetBlockedURLsParams
	for _, pattern := range patterns {
		params.URLPatterns = append(params.URLPatterns, &network.BlockPattern{URLPattern: "*://*:*/" + pattern, Block: true})
	}
	devTools(p.tab, network.SetBlockedURLs, params)
}

// An answer is what the agent gets.
type answer struct {
	Outcome   string
	FromHuman []humanMessage
}

type humanMessage struct {
	Text, Via                      string
	Files, Annotations, Recordings []attachment
	Transcript                     []struct {
		AtSec           float64
		Text, Recording string
	}
}

type attachment struct {
	ID, Name, Type, URL string
	DurationSec         float64
}

// only returns the one element of a list.
func only[T any](t *testing.T, what string, list []T) T {
	t.Helper()
	if len(list) != 1 {
		t.Fatalf("%s: want one, got %+v", what, list)
	}
	return list[0]
}

// received returns the one message of the review's report.
func (p sharePage) received() humanMessage {
	p.t.Helper()
	var got answer
	p.box.Call("POST", "/review", JSON{"reviewId": p.round.ReviewID, "waitSec": 0}).Want(200).Into(&got)
	return only(p.t, "messages", got.FromHuman)
}

func (p sharePage) download(a attachment) []byte {
	p.t.Helper()
	return []byte(p.g.Get(a.URL).Want(200).Body)
}

func (p sharePage) wantContent(a attachment, name string, content []byte) {
	p.t.Helper()
	rig.Equal(p.t, "name", a.Name, name)
	rig.Equal(p.t, name+" is intact", bytes.Equal(p.download(a), content), true)
}

var redInk = color.NRGBA{0xe5, 0x37, 0x2d, 0xff}

// wantStruckThrough returns the picture of a drawing that has red ink in its middle.
func (p sharePage) wantStruckThrough(a attachment) image.Image {
	p.t.Helper()
	picture, err := png.Decode(bytes.NewReader(p.download(a)))
	rig.Check(p.t, err)
	middle := picture.Bounds().Max.Div(2)
	rig.Equal[color.Color](p.t, "the middle of "+a.Name, color.NRGBAModel.Convert(picture.At(middle.X, middle.Y)), redInk)
	return picture
}

// wantPlayable has the browser decode a recording's sound, from the bytes that the agent gets.
func (p sharePage) wantPlayable(a attachment, mediaType string) {
	p.t.Helper()
	rig.Equal(p.t, "type", a.Type, mediaType)
	seconds := must(p.tab, chromedp.Evaluate[float64](fmt.Sprintf(
		`new OfflineAudioContext(1, 1, 48000).decodeAudioData(Uint8Array.fromHex("%x").buffer).then((sound) => sound.duration)`,
		p.download(a)), chromedp.EvalAwaitPromise))
	rig.Equal(p.t, "it has sound, and says for how long", seconds > 0 && a.DurationSec > 0, true)
}

// screenshot is a black picture in a phone's shape.
func screenshot(t *testing.T) []byte {
	t.Helper()
	var encoded bytes.Buffer
	rig.Check(t, png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 600, 1200))))
	return encoded.Bytes()
}
