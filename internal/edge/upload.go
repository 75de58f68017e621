package edge

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/boxgate/boxgate/internal/problem"
)

const (
	// continueTimeout is for an app that ignores Expect.
	continueTimeout = time.Second
	// stallTimeout is for an app that takes none of the body.
	stallTimeout = time.Minute
	// lastWriteTimeout is for the end of a body that the app has answered already.
	lastWriteTimeout = 100 * time.Millisecond
	// chunkMargin is room before a chunk for its size line, and after it for a line end.
	chunkMargin = 16
)

type copyBuffer [bufferSize + 2*chunkMargin]byte

var copyBuffers = sync.Pool{New: func() any { return new(copyBuffer) }}

// An upload copies a request's body to the app while the response is being read.
// Its methods do nothing on the nil upload of a request without a body.
type upload struct {
	visit    *visit
	conn     *upstream
	expected chan bool // if the client waits for 100 Continue: whether the app wants the body
	drained  atomic.Bool
	done     chan error
}

func startUpload(x *exchange) *upload {
	u := &upload{visit: &x.visit, conn: x.conn, done: make(chan error, 1)}
	if httpguts.HeaderValuesContainsToken(x.r.Header["Expect"], "100-continue") {
		u.expected = make(chan bool, 1)
	}
	_ = http.NewResponseController(x.w).EnableFullDuplex() // later protocols always are
	go func() { u.done <- u.run() }()
	return u
}

// decide answers a client that waits for 100 Continue.
func (u *upload) decide(wanted bool) {
	if u != nil {
		select {
		case u.expected <- wanted:
		default:
		}
	}
}

// pending reports whether the client may still be sending.
func (u *upload) pending() bool { return u != nil && !u.drained.Load() }

func (u *upload) run() error {
	if u.expected != nil {
		select {
		case wanted := <-u.expected:
			if !wanted {
				return errors.New("the app answered without the body")
			}
		case <-time.After(continueTimeout):
		}
	}
	buffer := copyBuffers.Get().(*copyBuffer)
	defer copyBuffers.Put(buffer)
	r := u.visit.r
	for sent, inChunks := int64(0), chunked(r); ; {
		n, err := r.Body.Read(buffer[chunkMargin : chunkMargin+bufferSize])
		sent += int64(n)
		ended := errors.Is(err, io.EOF) && sent >= r.ContentLength // over HTTP/3 a short body ends with no error
		if err != nil && !ended {
			u.conn.close() // the app must not take a part for the whole
			return err
		}
		u.drained.Store(ended || !inChunks && sent == r.ContentLength)
		piece := buffer[chunkMargin : chunkMargin+n]
		if inChunks {
			piece = frameChunk(buffer[:], n, ended, r.Trailer)
		}
		if n > 0 {
			u.visit.flow()
		}
		if len(piece) > 0 {
			if err := u.write(piece); err != nil {
				// The app has stopped reading. The client must be able to go on to its response, or be seen to leave.
				_, _ = io.Copy(io.Discard, r.Body)
				return err
			}
		}
		if ended {
			return nil
		}
	}
}

func (u *upload) write(piece []byte) error {
	_ = u.conn.SetWriteDeadline(time.Now().Add(stallTimeout)) // the write reports a closed connection
	_, err := u.conn.Write(piece)
	if err != nil {
		closeWrite(u.conn.Conn) // so that an app which reads on finds the body short
	}
	return cmp.Or(err, u.conn.SetWriteDeadline(time.Time{}))
}

// frameChunk frames, in place, the n bytes that follow the buffer's margin.
func frameChunk(buffer []byte, n int, last bool, trailer http.Header) []byte {
	piece := buffer[chunkMargin : chunkMargin+n]
	if n > 0 {
		size := strconv.FormatInt(int64(n), 16) + "\r\n"
		piece = buffer[chunkMargin-len(size) : chunkMargin+n]
		copy(piece, size)
		piece = append(piece, "\r\n"...)
	}
	if !last {
		return piece
	}
	piece = append(piece, "0\r\n"...)
	for name, values := range trailer {
		for _, value := range values {
			if httpguts.ValidTrailerHeader(name) && !forwarding(name) {
				piece = appendField(piece, name, value)
			}
		}
	}
	return append(piece, "\r\n"...)
}

// finish ends the upload, and reports whether the app got all of it. The
// request's body must not be read after its handler returns.
func (u *upload) finish() (whole bool) {
	if u == nil {
		return true
	}
	if u.pending() {
		u.decide(false)
		u.conn.close()
		u.stopReading()
	} else {
		select {
		case err := <-u.done:
			return err == nil
		case <-time.After(lastWriteTimeout):
			u.conn.close()
			if u.visit.r.ProtoMajor > 1 { // its end may come apart from its last byte
				u.stopReading()
			}
		}
	}
	<-u.done //nolint:errcheck // it was broken off
	return false
}

func (u *upload) stopReading() {
	if u.visit.r.ProtoMajor > 1 {
		u.visit.r.Body.Close()
		return
	}
	_ = http.NewResponseController(u.visit.w).SetReadDeadline(time.Now().Add(problem.Linger)) // an HTTP/1 server always can
}

// closeIfPending keeps what is left of an HTTP/1 body from being read as the
// next request. It must come before the response's header is written.
func (u *upload) closeIfPending() {
	if u.pending() && u.visit.r.ProtoMajor == 1 {
		u.visit.w.Header().Set("Connection", "close")
	}
}
