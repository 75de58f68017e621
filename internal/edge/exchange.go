package edge

import (
	"bufio"
	"errors"
	"net/http"
	"sync"
)

const (
	bufferSize = 64 << 10
	// maxHead is as much of a response's header as Chromium takes.
	maxHead    = 256 << 10
	maxInterim = 100
)

// An exchange is a request and its response on a connection to an app. It runs
// on the request's own goroutine; only a request's body gets another.
type exchange struct {
	visit
	*buffers
	origin   originMap
	upgrade  string // the protocol that the client asks to switch to
	conn     *upstream
	upload   *upload
	response *http.Response // nil until the final header has been read
	written  bool           // the app has been sent some of the request
	received int64          // bytes from the app
	unsent   bool           // the client has been written to since the last flush
	reusable bool           // the response was read to its end, and the app will take another request
}

// buffers are what an exchange borrows, so that an idle connection or an open tunnel holds none.
type buffers struct {
	reader  *bufio.Reader
	scratch []byte
}

var spareBuffers = sync.Pool{New: func() any { return &buffers{reader: bufio.NewReaderSize(nil, bufferSize)} }}

func newExchange(v visit) *exchange {
	return &exchange{visit: v, buffers: spareBuffers.Get().(*buffers), upgrade: wantedUpgrade(v.r)}
}

// send writes the request and reads the final response's header.
func (x *exchange) send(p *pool) (err error) {
	maxAge := freshTicks
	if x.replayable() {
		maxAge = idleTicks
	}
	if conn := p.take(x.r.Context(), maxAge); conn != nil {
		// The app may have hung up, as it is free to.
		err := x.attempt(conn)
		if err == nil || x.received > 0 || x.written && !x.replayable() || x.r.Context().Err() != nil {
			return err
		}
		x.disconnect()
	}
	conn, err := p.dial(x.r.Context(), x.patience())
	if err != nil {
		return err
	}
	return x.attempt(conn)
}

// replayable reports whether the app may get the request twice.
func (x *exchange) replayable() bool {
	switch x.r.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return x.r.ContentLength == 0
	}
	return false
}

func (x *exchange) attempt(conn *upstream) error {
	x.conn = conn
	x.reader.Reset(x)
	conn.endsAtFreeze.Store(x.passive) // nothing keeps the box awake for it, or would wake it
	if err := x.route.Life().Err(); err != nil {
		return err // the revocation's own closing of the connection could come too late
	}
	if err := conn.ask(x.writeRequest); err != nil {
		return err
	}
	return x.readHead()
}

func (x *exchange) writeRequest() error {
	x.scratch = x.appendRequestHead(x.scratch[:0])
	n, err := x.conn.Write(x.scratch)
	if x.written = n > 0; err == nil && x.r.ContentLength != 0 {
		x.upload = startUpload(x)
	}
	return err
}

// readHead passes on informational responses until the final one comes.
func (x *exchange) readHead() error {
	for range maxInterim {
		response, err := http.ReadResponse(x.reader, x.r) //nolint:bodyclose // closing would read an endless body to its end
		if err != nil {
			return err
		}
		switch status := response.StatusCode; {
		case status < http.StatusContinue:
			return errors.New("the status is below 100")
		case status == http.StatusContinue:
			if x.r.ProtoMajor == 3 { // the other servers say it by themselves, when the body is read
				x.writeInterim(response)
			}
			x.upload.decide(true)
		case status < http.StatusOK && status != http.StatusSwitchingProtocols:
			x.writeInterim(response)
		default:
			x.response = response
			return nil
		}
	}
	return errors.New("too many informational responses")
}

// Read feeds x.reader. What the client has been given is flushed only when the
// app must be waited for: a stream is never held back, and a small response is one write.
func (x *exchange) Read(p []byte) (int, error) {
	if x.response == nil && x.received > maxHead {
		return 0, errors.New("the response's header is too long")
	}
	if err := x.flush(); err != nil {
		return 0, err
	}
	n, err := x.conn.Read(p)
	x.received += int64(n)
	return n, err
}

func (x *exchange) flush() error {
	if !x.unsent {
		return nil
	}
	x.unsent = false
	return http.NewResponseController(x.w).Flush()
}

// disconnect gives the connection back if it is in step, and otherwise closes it.
func (x *exchange) disconnect() {
	if x.conn == nil {
		return
	}
	// There is no way to look whether a relayed connection has gone stale.
	x.conn.pool.giveBack(x.conn, x.upload.finish() && x.reusable && x.conn.socket != nil)
	x.conn, x.upload = nil, nil
}

func (x *exchange) returnBuffers() {
	if x.buffers != nil {
		x.reader.Reset(nil)
		spareBuffers.Put(x.buffers)
		x.buffers = nil
	}
}

func (x *exchange) release() {
	x.disconnect()
	x.returnBuffers()
	x.lease.End()
}
