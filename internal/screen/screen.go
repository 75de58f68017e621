// Package screen is what a box shows: pictures of its screen and of its pages,
// the hands that work it, and the live view.
package screen

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"net"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/screen/rfb"
)

// patience is for a VNC server that does not answer.
const patience = 30 * time.Second

// connect returns a connection to the screen of a box that is awake, past the handshake.
func connect(ctx context.Context, b *box.Box) (net.Conn, error) {
	conn, err := b.DialScreen(ctx)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(conn.SetDeadline(time.Now().Add(patience)), rfb.Greet(conn)); err != nil {
		conn.Close()
		return nil, explain(err)
	}
	return conn, conn.SetDeadline(time.Time{})
}

func explain(err error) error {
	if err == nil || problem.Shown(err) {
		return err
	}
	return problem.NoAnswer.New("Look at the output of the box's command desktop, or device.", "the screen's VNC server cannot be used: %v", err)
}

// work wakes the box, and gives its screen to a function for a time.
func work(ctx context.Context, b *box.Box, limit time.Duration, do func(*rfb.Client) error) error {
	lease, err := b.Use(box.ForOperation)
	if err != nil {
		return err
	}
	defer lease.End()
	conn, err := connect(ctx, b)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	client, err := rfb.NewClient(conn)
	if err == nil {
		err = do(client)
	}
	return explain(err)
}

// A Picture is a PNG.
type Picture struct {
	PNG  []byte
	Size image.Point
	// Blank says that it shows nothing but the pointer.
	Blank bool
}

// Photograph returns a picture of the box's screen.
func Photograph(ctx context.Context, b *box.Box) (p Picture, err error) {
	err = work(ctx, b, patience, func(client *rfb.Client) error {
		pixels, err := client.Picture()
		if err != nil {
			return err
		}
		var encoded bytes.Buffer
		err = png.Encode(&encoded, pixels)
		p = Picture{encoded.Bytes(), pixels.Rect.Size(), isBlank(pixels)}
		return err
	})
	return p, err
}

// isBlank goes by the pixels, since a window that is hidden or has drawn nothing is of no use to a person either.
func isBlank(pixels *image.RGBA) bool {
	const pointer = 32
	var lit image.Rectangle
	for y := range pixels.Rect.Dy() {
		for x := range pixels.Rect.Dx() {
			if c := pixels.RGBAAt(x, y); c.R|c.G|c.B == 0 {
				continue
			}
			if lit = lit.Union(image.Rect(x, y, x+1, y+1)); max(lit.Dx(), lit.Dy()) > pointer {
				return false
			}
		}
	}
	return true
}
