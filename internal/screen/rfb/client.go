package rfb

import (
	"bufio"
	"errors"
	"fmt"
	"image"
	"io"
)

// maxPixels is twice a 4K screen.
const maxPixels = 16 << 20

// The messages of a server.
const (
	framebufferUpdate = 0
	bell              = 2
	serverCutText     = 3
)

// rgba is the pixel format whose bytes lie as those of an [image.RGBA] do.
var rgba = [16]byte{32, 24, 0, 1, 0, 255, 0, 255, 0, 255, 0, 8, 16}

// A Client works a screen.
type Client struct {
	Bounds image.Rectangle

	in  *bufio.Reader
	out io.Writer
}

// NewClient takes a connection that [Greet] has opened.
func NewClient(server io.ReadWriter) (*Client, error) {
	c := &Client{in: bufio.NewReaderSize(server, 64<<10), out: server}
	var width, height uint16
	var format [len(rgba)]byte
	var nameLength uint32
	if err := errors.Join(receive(c.in, &width, &height, &format, &nameLength), skip(c.in, int64(nameLength))); err != nil {
		return nil, err
	}
	if c.Bounds = image.Rect(0, 0, int(width), int(height)); c.Bounds.Empty() || area(c.Bounds) > maxPixels {
		return nil, fmt.Errorf("its screen is %d by %d, and the limit is %d pixels", width, height, maxPixels)
	}
	const raw = int32(0)
	return c, send(c.out, [4]byte{setPixelFormat}, rgba, [2]byte{setEncodings}, uint16(1), raw)
}

func area(r image.Rectangle) int { return r.Dx() * r.Dy() }

// Picture returns the screen as it is now.
func (c *Client) Picture() (*image.RGBA, error) {
	picture := image.NewRGBA(c.Bounds)
	err := c.fetch(picture)
	for i := 3; i < len(picture.Pix); i += 4 {
		picture.Pix[i] = 0xff
	}
	return picture, err
}

// Settle returns once the server has acted on all that it was sent.
func (c *Client) Settle() error { return c.fetch(image.NewRGBA(image.Rect(0, 0, 1, 1))) }

// fetch fills a picture from the screen's top left corner.
func (c *Client) fetch(picture *image.RGBA) error {
	err := send(c.out, [2]byte{requestUpdate}, [4]uint16{0, 0, uint16(picture.Rect.Dx()), uint16(picture.Rect.Dy())})
	for missing := area(picture.Rect); missing > 0 && err == nil; {
		var kind uint8
		if err := receive(c.in, &kind); err != nil {
			return err
		}
		switch kind {
		case framebufferUpdate:
			var drawn int
			drawn, err = c.readUpdate(picture)
			missing -= drawn
		case serverCutText:
			var length uint32
			err = errors.Join(receive(c.in, new([3]byte), &length), skip(c.in, int64(length)))
		case bell:
		default:
			err = fmt.Errorf("it sent a message of the unknown kind %d", kind)
		}
	}
	return err
}

func (c *Client) readUpdate(picture *image.RGBA) (drawn int, err error) {
	var count uint16
	if err := receive(c.in, new(uint8), &count); err != nil {
		return 0, err
	}
	row := make([]byte, 4*c.Bounds.Dx())
	for range count {
		var x, y, width, height uint16
		var encoding int32
		if err := receive(c.in, &x, &y, &width, &height, &encoding); err != nil {
			return 0, err
		}
		part := image.Rect(0, 0, int(width), int(height)).Add(image.Pt(int(x), int(y)))
		if encoding != 0 || part.Max.X > c.Bounds.Max.X || part.Max.Y > c.Bounds.Max.Y {
			return 0, errors.New("it sent pixels that were not asked for")
		}
		wanted := part.Intersect(picture.Rect)
		for y := part.Min.Y; y < part.Max.Y; y++ {
			if _, err := io.ReadFull(c.in, row[:4*part.Dx()]); err != nil {
				return 0, err
			}
			if y < wanted.Max.Y {
				copy(picture.Pix[picture.PixOffset(wanted.Min.X, y):], row[:4*wanted.Dx()])
			}
		}
		drawn += area(wanted)
	}
	return drawn, nil
}

// Buttons are those of the pointer that are held down. The wheel is four more.
type Buttons uint8

// The buttons.
const (
	Left Buttons = 1 << iota
	Middle
	Right
	WheelUp
	WheelDown
	WheelLeft
	WheelRight
)

// Point moves the pointer.
func (c *Client) Point(at image.Point, held Buttons) error {
	return send(c.out, uint8(pointerEvent), held, uint16(at.X), uint16(at.Y))
}

// Key presses or releases the key of an X keysym.
func (c *Client) Key(keysym uint32, down bool) error {
	return send(c.out, uint8(keyEvent), down, uint16(0), keysym)
}
