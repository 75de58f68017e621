// Package rfb speaks as much of VNC's protocol (RFC 6143) as it takes to
// photograph a screen, work it, and show it to a viewer. It trusts neither side.
package rfb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	version    = "RFB 003.008\n"
	noPassword = 1
	shared     = 1
)

// The messages of a client.
const (
	setPixelFormat    = 0
	setEncodings      = 2
	requestUpdate     = 3
	keyEvent          = 4
	pointerEvent      = 5
	clientCutText     = 6
	continuousUpdates = 150
	fence             = 248
)

// send writes values of fixed size as one message.
func send(w io.Writer, values ...any) (err error) {
	var message []byte
	for _, value := range values {
		if message, err = binary.Append(message, binary.BigEndian, value); err != nil {
			return err
		}
	}
	_, err = w.Write(message)
	return err
}

func receive(r io.Reader, targets ...any) error {
	for _, target := range targets {
		if err := binary.Read(r, binary.BigEndian, target); err != nil {
			return err
		}
	}
	return nil
}

func skip(r io.Reader, bytes int64) error {
	_, err := io.CopyN(io.Discard, r, bytes)
	return err
}

// Greet is a client's side of the handshake. What the server says next describes its screen.
func Greet(server io.ReadWriter) error {
	offered := make([]byte, len(version))
	if err := receive(server, offered); err != nil {
		return err
	}
	if string(offered[:4]) != version[:4] || string(offered) < version {
		return fmt.Errorf("it says %q, and not %q", offered, version)
	}
	var count uint8
	if err := errors.Join(send(server, []byte(version)), receive(server, &count)); err != nil {
		return err
	}
	securities := make([]byte, count)
	if err := receive(server, securities); err != nil {
		return err
	}
	if !slices.Contains(securities, noPassword) {
		return errors.New("it wants a password")
	}
	var failed uint32
	if err := errors.Join(send(server, uint8(noPassword)), receive(server, &failed)); err != nil {
		return err
	}
	if failed != 0 {
		return errors.New("it refuses the connection")
	}
	return send(server, uint8(shared))
}

// Welcome is a server's side of the handshake, as far as [Greet] goes.
func Welcome(viewer io.ReadWriter) error {
	var security, wantsShared uint8
	if err := errors.Join(send(viewer, []byte(version)), skip(viewer, int64(len(version)))); err != nil {
		return err
	}
	if err := errors.Join(send(viewer, []byte{1, noPassword}), receive(viewer, &security)); err != nil {
		return err
	}
	return errors.Join(send(viewer, uint32(0)), receive(viewer, &wantsShared))
}
