package edge

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/boxgate/boxgate/internal/box"
)

var (
	sameOrigin = []string{"same-origin"}
	noIndex    = []string{"noindex, nofollow"}
)

// copyFields adds the end-to-end fields of the app's header or trailer to the response.
func (x *exchange) copyFields(from http.Header, prefix string) {
	to, connection := x.w.Header(), from["Connection"]
	for name, values := range from {
		if hopByHop(name, connection) {
			continue
		}
		for i, value := range values {
			values[i] = x.outward(name, value)
		}
		if name = prefix + name; name != "Server" && len(to[name]) > 0 {
			values = slices.Concat(to[name], values)
		}
		to[name] = values
	}
}

func (x *exchange) writeInterim(response *http.Response) {
	if !x.r.ProtoAtLeast(1, 1) {
		return
	}
	h := x.w.Header()
	before := maps.Clone(h)
	x.copyFields(response.Header, "")
	x.w.WriteHeader(response.StatusCode)
	clear(h)
	maps.Copy(h, before)
}

func (x *exchange) writeHead() {
	h := x.w.Header()
	x.copyFields(x.response.Header, "")
	for name := range x.response.Trailer {
		h.Add("Trailer", name)
	}
	if _, ok := h["Content-Type"]; !ok {
		h["Content-Type"] = nil // or the server would guess one
	}
	if h["Referrer-Policy"] == nil {
		h["Referrer-Policy"] = sameOrigin // the host is the key
	}
	if own := h["X-Robots-Tag"]; own == nil {
		h["X-Robots-Tag"] = noIndex
	} else {
		h["X-Robots-Tag"] = append(own, noIndex...)
	}
	if x.route.Kind == box.FrameRoute {
		x.allowFraming(h)
	}
	x.setResponseHeaders()
	x.upload.closeIfPending()
	x.w.WriteHeader(x.response.StatusCode)
}

// respond gives the client the app's response.
func (x *exchange) respond() {
	// An app that goes on to stream its answer may yet want the body.
	x.upload.decide(x.response.StatusCode < http.StatusMultipleChoices)
	x.writeHead()
	var err error
	switch {
	case x.response.Body == http.NoBody:
	case x.response.ContentLength > 0:
		err = x.copySized(x.response.ContentLength)
	default:
		err = x.copyStream()
	}
	if err != nil {
		x.abort()
	}
	x.reusable = !x.response.Close && x.reader.Buffered() == 0
	if x.upload.pending() {
		_ = http.NewResponseController(x.w).Flush() // before the upload is broken off
	}
}

// abort ends the response so that it does not look complete.
func (x *exchange) abort() {
	_ = x.flush()
	if !x.r.ProtoAtLeast(1, 1) { // it has no chunks, so only a reset tells it from a proper end
		if conn, _, err := http.NewResponseController(x.w).Hijack(); err == nil {
			reset(conn)
		}
	}
	panic(http.ErrAbortHandler)
}

// copySized copies a body of known length. Its lease holds the box awake to the end.
func (x *exchange) copySized(left int64) error {
	for x.unsent = true; left > 0; {
		if _, err := x.reader.Peek(1); err != nil {
			return err
		}
		piece, _ := x.reader.Peek(int(min(left, int64(x.reader.Buffered()))))
		if _, err := x.w.Write(piece); err != nil {
			return err
		}
		_, _ = x.reader.Discard(len(piece))
		left, x.unsent = left-int64(len(piece)), true
		if left > bufferSize && x.Direct != nil && x.conn.socket != nil {
			return x.splice(left)
		}
	}
	return nil
}

// splice has the kernel move a body from socket to socket. The client gets a
// write deadline for each piece, so a piece is only what the app has sent already,
// and is large only while the client is quick.
func (x *exchange) splice(left int64) error {
	const largest, quick = 16 * bufferSize, 100 * time.Millisecond
	for most := int64(bufferSize); left > 0; {
		if err := x.flush(); err != nil {
			return err
		}
		ready, err := x.conn.socket.awaitData()
		if err != nil {
			return err
		}
		began := time.Now()
		if err := http.NewResponseController(x.w).Flush(); err != nil { // renews the deadline
			return err
		}
		n, err := x.Direct.ReadFrom(io.LimitReader(x.conn.socket.tcp, min(left, most, max(int64(ready), 1))))
		if err != nil || n == 0 {
			return cmp.Or(err, io.ErrUnexpectedEOF)
		}
		if left, most = left-n, min(2*most, largest); time.Since(began) > quick {
			most = bufferSize
		}
	}
	return nil
}

// copyStream copies a body that may never end, and so holds the box awake only while payload flows.
func (x *exchange) copyStream() error {
	x.lease.End()
	var events *eventScanner
	if isEventStream(x.response.Header) {
		x.conn.endsAtFreeze.Store(false)
		events = &eventScanner{}
	}
	buffer := copyBuffers.Get().(*copyBuffer)
	defer copyBuffers.Put(buffer)
	receivedBefore := x.received
	for x.unsent = true; ; {
		n, err := x.response.Body.Read(buffer[:bufferSize])
		if n > 0 {
			if events == nil || events.scan(buffer[:n]) {
				x.flow()
			}
			if _, err := x.w.Write(buffer[:n]); err != nil {
				return err
			}
			x.unsent = true
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
	}
	// Where only the connection's end ends the body, a box that is stopped looks like an app that has finished.
	if err := x.route.Box.CheckNotStopped(); err != nil && len(x.response.TransferEncoding) == 0 {
		return err
	}
	// A flush keeps the server from stating a length, which would leave no room for
	// a trailer. It also renews the write deadline, which a long silence has let pass.
	x.unsent = x.received > receivedBefore || len(x.response.Trailer) > 0
	err := x.flush()
	x.copyFields(x.response.Trailer, http.TrailerPrefix)
	return err
}

// flow notes that payload is moving.
func (v *visit) flow() {
	if !v.passive {
		_ = v.route.Box.Flow() // a box that cannot wake ends the stream by itself
	}
}
