package browser

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/png"
	"testing"

	"github.com/chromedp/cdproto/input"

	"github.com/boxgate/boxgate/tests/rig"
)

// silentWAV returns a recording of so many seconds.
func silentWAV(seconds int) []byte {
	const rate = 8000
	size := uint32(seconds * rate)
	wav := []byte{}
	for _, field := range []any{
		[]byte("RIFF"), size + 36, []byte("WAVEfmt "), uint32(16), []uint16{1, 1}, []uint32{rate, rate}, []uint16{1, 8},
		[]byte("data"), size, bytes.Repeat([]byte{128}, int(size)),
	} {
		wav, _ = binary.Append(wav, binary.LittleEndian, field) // each has a fixed size
	}
	return wav
}

func sendFullReport(t *testing.T, g *rig.Gateway, round rig.Round) (reportID string) {
	t.Helper()
	upload := func(id, name, kind string, content []byte) []JSON {
		g.Fetch("PUT", round.ShareURL+"/files/"+id+"?offset=0", content).Want(200)
		return []JSON{{"id": id, "name": name, "type": kind, "bytes": len(content)}}
	}
	var picture bytes.Buffer
	rig.Check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 640, 400))))
	var sent struct{ ReportID string }
	g.Fetch("POST", round.ShareURL+"/report", JSON{
		"text":        "总价不对 😕 <i>twice</i>",
		"annotations": upload("drawingdrawing01", "drawing.png", "image/png", picture.Bytes()),
		"files":       upload("documentdocument", "<b>日志.html", "text/html", []byte("<script>alert(1)</script>")),
		"recordings":  upload("recordingrecord1", "voice.wav", "audio/wav", silentWAV(70)),
		"transcript":  []JSON{{"atSec": 65, "text": "<u>这里</u>", "recording": "recordingrecord1"}},
	}).Want(200).Into(&sent)
	return sent.ReportID
}

func TestABoxsPageShowsAReportAndCopiesItsMessage(t *testing.T) {
	g, tab := start(t, rig.Options{})
	b, round := reviewShop(g)
	reportID := sendFullReport(t, g, round)
	b.OpenReview("The next build", 3000)
	tab.signInToApp(g.Client, "/app/boxes/"+b.ID)
	tab.awaitText("The next build")
	rig.Equal(t, "the earlier card", tab.textContent("#earlier .words"), what)

	tab.click("#earlier summary")
	tab.awaitText("总价不对 😕 <i>twice</i>")
	rig.Contains(t, tab.textContent("#earlier"), "<b>日志.html", "1:05", "<u>这里</u>")
	tab.awaitPicture("#earlier img")
	tab.click(".transcript button")
	tab.await(`document.querySelector("audio").currentTime > 65`)
	tab.wantFitForEachScreen()

	tab.awaitRefresh()
	tab.awaitText("The AI has not fetched it yet") // though an admin has looked
	g.As("agent", "").Call("GET", "/v1/reports/"+reportID, nil).Want(200)
	tab.awaitText("The AI has it")
	tab.awaitText("总价不对")

	var list struct {
		Reviews []struct{ MessageForAI string }
	}
	b.Call("GET", "/reviews", nil).Want(200).Into(&list)
	rig.Contains(t, list.Reviews[1].MessageForAI, reportID)
	tab.click("#take")
	tab.awaitText("You have the box, and the AI waits")
	tab.click("#earlier [data-copy]")
	tab.awaitText("Copied")
	rig.Equal(t, "the message on the clipboard", tab.pasteInto("#message"), list.Reviews[1].MessageForAI)
	eval[bool](tab, "delete Navigator.prototype.clipboard") // as over plain HTTP, which loopback does not count as
	tab.click("#services [popovertarget]")
	tab.click(".qr:popover-open [data-copy]")
	tab.click(".qr:popover-open [popovertargetaction]")
	rig.Equal(t, "the link on the clipboard", tab.pasteInto("#message"), b.Look().Services[0].URL)

	tab.open(g.URL + "/app/reports/" + reportID)
	tab.awaitText("总价不对")
	tab.wantFitForEachScreen()
}

// pasteInto puts the clipboard's text in place of a field's, and returns it.
func (tab *tab) pasteInto(selector string) string {
	tab.t.Helper()
	eval[bool](tab, fmt.Sprintf(`{const field = document.querySelector(%q); field.value = ""; field.focus(); true}`, selector))
	devTools(tab, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "rawKeyDown", Key: "Paste", Commands: []string{"Paste"}})
	tab.await(`document.activeElement.value !== ""`)
	return eval[string](tab, "document.activeElement.value")
}
