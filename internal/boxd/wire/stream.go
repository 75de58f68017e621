package wire

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"
)

const (
	// maxFrame is above the largest message: an image, or every service of a box with its environment.
	maxFrame = 16 << 20
	// frameTimeout is how long a peer may take over something that needs no work.
	frameTimeout = 10 * time.Second
	bodyChunk    = 64 << 10
	lengthSize   = 4
)

// ErrTooLarge is the error for sending a message that the other side would not take.
var ErrTooLarge = errors.New("the message is over the limit of a frame")

// A Stream carries frames, each a big-endian 32-bit length and that many bytes.
// A message is one frame of JSON. A body is a run of frames that ends with an
// empty one, so a body that was cut off never looks complete.
type Stream struct {
	net.Conn
	release func() bool  // on the calling side, detaches the stream from its context
	sequel  func() error // on the serving side, what follows the reply
}

// NewStream frames conn.
func NewStream(conn net.Conn) *Stream { return &Stream{Conn: conn} }

// Close ends the stream, and with it the call.
func (s *Stream) Close() error {
	if s.release != nil {
		s.release()
	}
	return s.Conn.Close()
}

// Send writes the messages in one write.
func (s *Stream) Send(messages ...any) error {
	var frames []byte
	for _, message := range messages {
		payload, err := json.Marshal(message)
		if err != nil {
			return err
		}
		if frames, err = appendFrame(frames, payload); err != nil {
			return err
		}
	}
	_, err := s.Write(frames)
	return err
}

func appendFrame(frames, payload []byte) ([]byte, error) {
	if len(payload) > maxFrame {
		return nil, ErrTooLarge
	}
	return append(binary.BigEndian.AppendUint32(frames, uint32(len(payload))), payload...), nil
}

func (s *Stream) writeFrame(payload []byte) error {
	frame, err := appendFrame(make([]byte, 0, lengthSize+len(payload)), payload)
	if err == nil {
		_, err = s.Write(frame)
	}
	return err
}

// Receive reads the next message.
func (s *Stream) Receive(message any) error {
	payload, err := s.readFrame()
	if err != nil {
		return err
	}
	return json.Unmarshal(payload, message)
}

func (s *Stream) readFrame() ([]byte, error) {
	size, err := s.readLength()
	if err != nil {
		return nil, err
	}
	// Memory follows the bytes that arrive, not the length that was claimed.
	payload, err := io.ReadAll(io.LimitReader(s.Conn, int64(size)))
	if err == nil && len(payload) < size {
		err = io.ErrUnexpectedEOF
	}
	return payload, err
}

func (s *Stream) readLength() (int, error) {
	var header [lengthSize]byte
	if _, err := io.ReadFull(s.Conn, header[:]); err != nil {
		return 0, noEOF(err)
	}
	size := binary.BigEndian.Uint32(header[:])
	if size > maxFrame {
		return 0, fmt.Errorf("a frame of %d bytes is over the limit of %d", size, maxFrame)
	}
	return int(size), nil
}

// SendBody copies r to the stream. If r fails, the body is left without its end.
func (s *Stream) SendBody(r io.Reader) error {
	frame := make([]byte, lengthSize+bodyChunk)
	for {
		n, readErr := r.Read(frame[lengthSize:])
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		if n > 0 {
			binary.BigEndian.PutUint32(frame, uint32(n))
			if _, err := s.Write(frame[:lengthSize+n]); err != nil {
				return err
			}
		}
		if readErr != nil {
			_, err := s.Write(make([]byte, lengthSize))
			return err
		}
	}
}

// Body returns a reader of the body that comes next. It gives [io.EOF] only at
// the body's proper end. Closing it closes the stream.
func (s *Stream) Body() io.ReadCloser { return &body{Stream: s} }

type body struct {
	*Stream
	left  int // of the current frame
	ended bool
}

func (b *body) Read(p []byte) (n int, err error) {
	if b.left == 0 && !b.ended {
		if b.left, err = b.readLength(); err != nil {
			return 0, err
		}
		b.ended = b.left == 0
	}
	if b.ended {
		return 0, io.EOF
	}
	n, err = b.Conn.Read(p[:min(len(p), b.left)])
	b.left -= n
	return n, noEOF(err)
}

func noEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// SendFile passes an open file or socket to the peer.
func (s *Stream) SendFile(f syscall.Conn) error { return sendFile(s.Conn, f) }

// ReceiveFile takes the file that the peer passes next.
func (s *Stream) ReceiveFile() (*os.File, error) { return receiveFile(s.Conn) }

// ReceiveConn takes the socket that the peer passes next.
func (s *Stream) ReceiveConn() (net.Conn, error) { return asConn(s.ReceiveFile()) }

// Then has a handler's stream do more after a successful reply was sent, or
// failed to be.
func (s *Stream) Then(sequel func() error) { s.sequel = sequel }

// Context returns a context that also ends when the caller goes away. It is
// for handlers that wait, and read nothing more.
func (s *Stream) Context(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	go func() {
		_, _ = s.Read(make([]byte, 1))
		cancel()
	}()
	return ctx, cancel
}

// Abandoned returns a channel that is closed when the caller goes away, as [Stream.Context] ends.
func (s *Stream) Abandoned() <-chan struct{} {
	ctx, _ := s.Context(context.Background())
	return ctx.Done()
}

// CloseWrite tells the peer that nothing more will come, and leaves its reply readable.
func (s *Stream) CloseWrite() error {
	if half, ok := s.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}
