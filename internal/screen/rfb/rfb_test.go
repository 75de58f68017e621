package rfb

import (
	"bytes"
	"image"
	"io"
	"slices"
	"testing"
)

var (
	key       = []byte{keyEvent, 1, 0, 0, 0, 0, 0, 'a'}
	click     = []byte{pointerEvent, 1, 0, 5, 0, 5}
	clipboard = []byte{clientCutText, 0, 0, 0, 0xff, 0xff, 0xff, 0xfe, 'h', 'i'}
	update    = []byte{requestUpdate, 1, 0, 0, 0, 0, 0, 9, 0, 9}
	resize    = []byte{251, 0, 0, 9, 0, 9, 0, 0}
	// raw, the screen's resizing, and power
	encodings = []byte{setEncodings, 0, 0, 3, 0, 0, 0, 0, 0xff, 0xff, 0xfe, 0xcc, 0xff, 0xff, 0xfe, 0xcb}
	onlyRaw   = []byte{setEncodings, 0, 0, 1, 0, 0, 0, 0}
)

func filtered(sent []byte, operates bool) []byte {
	var passed bytes.Buffer
	_ = Filter(&passed, bytes.NewReader(sent), func(Input) bool { return operates })
	return passed.Bytes()
}

func TestOnlyAnOperatorsInputPasses(t *testing.T) {
	sent := slices.Concat(encodings, key, update, click, clipboard, update, resize, update)
	for operates, want := range map[bool][]byte{false: slices.Concat(onlyRaw, update, update), true: slices.Concat(onlyRaw, key, update, click, clipboard, update)} {
		if got := filtered(sent, operates); !bytes.Equal(got, want) {
			t.Errorf("operates %v: got %v, want %v", operates, got, want)
		}
	}
}

func FuzzAWatcherChangesNothing(f *testing.F) {
	f.Add(slices.Concat(encodings, key, update, click, clipboard, []byte{fence, 0, 0, 0, 0, 0, 0, 0, 8}, key))
	f.Fuzz(func(t *testing.T, sent []byte) {
		passed := filtered(sent, false)
		var again bytes.Buffer
		_ = Filter(&again, bytes.NewReader(passed), func(Input) bool { t.Error("input has passed"); return true })
		if !bytes.Equal(again.Bytes(), passed) {
			t.Errorf("%v is not whole messages", passed)
		}
	})
}

func serving(said []byte) io.ReadWriter {
	return struct {
		io.Reader
		io.Writer
	}{bytes.NewReader(said), io.Discard}
}

// twoPixels is a screen of 2 by 1, sent in two updates with a bell and a clipboard between.
var twoPixels = slices.Concat([]byte(version), []byte{1, noPassword, 0, 0, 0, 0}, []byte{0, 2, 0, 1}, rgba[:], []byte{0, 0, 0, 1, 'x'},
	[]byte{framebufferUpdate, 0, 0, 1, 0, 1, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 4, 5, 6, 0}, []byte{bell, serverCutText, 0, 0, 0, 0, 0, 0, 1, 'x'},
	[]byte{framebufferUpdate, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 1, 2, 3, 0})

func connect(said []byte) (*Client, error) {
	server := serving(said)
	if err := Greet(server); err != nil {
		return nil, err
	}
	return NewClient(server)
}

func TestAPictureIsPutTogether(t *testing.T) {
	client, err := connect(twoPixels)
	if err != nil {
		t.Fatal(err)
	}
	if picture, err := client.Picture(); err != nil || !bytes.Equal(picture.Pix, []byte{1, 2, 3, 255, 4, 5, 6, 255}) {
		t.Errorf("got %v, %v", picture.Pix, err)
	}
}

func FuzzNoServerCausesAPanic(f *testing.F) {
	f.Add(twoPixels, true)
	f.Add(twoPixels, false)
	f.Fuzz(func(t *testing.T, said []byte, whole bool) {
		switch client, err := connect(said); {
		case err != nil:
		case !whole:
			_ = client.Settle()
		default:
			if picture, _ := client.Picture(); picture.Rect.Min != (image.Point{}) || area(picture.Rect) > maxPixels {
				t.Errorf("a picture of %v", picture.Rect)
			}
		}
	})
}
