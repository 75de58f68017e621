package edge

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httputil"
	"strings"

	"github.com/boxgate/boxgate/internal/box"
)

// lengthChunked is what fasthttp gives as the length of a chunked body.
const lengthChunked = -1

var (
	sameOrigin = []string{"same-origin"}
	noIndex    = []string{"noindex, nofollow"}
	closing    = []string{"close"}
)

// copyFields adds the end-to-end fields of the app's header to h, in two allocations.
func (x *exchange) copyFields(h http.Header, prefix string) {
	text, cuts := x.scratch[:0], append(x.cuts[:0], 0)
	for name, value := range x.head.All() {
		text = append(text, name...)
		cuts = append(cuts, len(text), len(text)+len(value))
		text = append(text, value...)
	}
	x.scratch, x.cuts = text, cuts
	all, count := string(text), len(cuts)/2
	field := func(i int) (name, value string) { return all[cuts[2*i]:cuts[2*i+1]], all[cuts[2*i+1]:cuts[2*i+2]] }

	var connection []string
	for i := range count {
		if name, value := field(i); name == "Connection" && !strings.EqualFold(value, "keep-alive") {
			connection = append(connection, value)
		}
	}
	values := make([]string, count)
	for i := range count {
		name, value := field(i)
		value, keep := x.outward(name, value)
		if !keep || hopByHop(name, connection) {
			continue
		}
		values[i], name = value, prefix+name
		if earlier := h[name]; len(earlier) > 0 && name != "Server" {
			h[name] = append(earlier[:len(earlier):len(earlier)], value)
		} else {
			h[name] = values[i : i+1 : i+1]
		}
	}
}

func (x *exchange) writeInterim(status int) {
	if !x.r.ProtoAtLeast(1, 1) {
		return
	}
	h := x.w.Header()
	before := maps.Clone(h)
	x.copyFields(h, "")
	x.w.WriteHeader(status)
	clear(h)
	maps.Copy(h, before)
}

func (x *exchange) writeHead() {
	h := x.w.Header()
	x.copyFields(h, "")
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
	if x.upload.pending() && x.r.ProtoMajor == 1 {
		h["Connection"] = closing // what is left of the body must never be read as a request
	}
	x.w.WriteHeader(x.head.StatusCode())
}

// respond gives the client the app's response.
func (x *exchange) respond() {
	status, length, keepAlive := x.head.StatusCode(), int64(x.head.ContentLength()), !x.head.ConnectionClose()
	// An app that goes on to stream its answer may yet want the body.
	x.upload.decide(status < http.StatusMultipleChoices)
	x.writeHead()
	var err error
	switch {
	case x.r.Method == http.MethodHead || status == http.StatusNoContent || status == http.StatusNotModified:
	case length >= 0:
		err = x.copySized(length)
	default:
		err = x.copyStream(length == lengthChunked)
	}
	if err != nil {
		_ = x.flush()
		panic(http.ErrAbortHandler) // a body that was cut off must not look complete
	}
	x.reusable = keepAlive && x.reader.Buffered() == 0
	if x.upload.pending() {
		_ = http.NewResponseController(x.w).Flush() // before the upload is broken off
	}
}

// copySized copies a body of known length. Its lease holds the box awake to the end.
func (x *exchange) copySized(left int64) error {
	for x.unsent = left > 0; left > 0; {
		if _, err := x.reader.Peek(1); err != nil {
			return err
		}
		piece, _ := x.reader.Peek(int(min(left, int64(x.reader.Buffered()))))
		if _, err := x.w.Write(piece); err != nil {
			return err
		}
		_, _ = x.reader.Discard(len(piece))
		left, x.unsent = left-int64(len(piece)), true
	}
	return nil
}

// copyStream copies a body that may never end, and so holds the box awake only while payload flows.
func (x *exchange) copyStream(inChunks bool) error {
	x.lease.End()
	var body io.Reader = x.reader
	if inChunks {
		body = httputil.NewChunkedReader(x.reader)
	}
	var events *eventScanner
	if isEventStream(x.w.Header()) {
		events = &eventScanner{}
	}
	buffer := copyBuffers.Get().(*copyBuffer)
	defer copyBuffers.Put(buffer)
	receivedBefore := x.received
	for x.unsent = true; ; {
		n, err := body.Read(buffer[:bufferSize])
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
	if !inChunks {
		// A box that is stopped closes its sockets like an app that has finished.
		return errors.Join(x.route.Box.CheckNotStopped(), http.NewResponseController(x.w).Flush())
	}
	return x.copyTrailer(x.received > receivedBefore)
}

func (x *exchange) copyTrailer(waited bool) error {
	x.head.Reset()
	x.head.SetNoDefaultContentType(true)
	if err := x.head.ReadTrailer(x.reader); err != nil {
		return err
	}
	// A flush keeps the server from stating a length, which would leave no room for
	// a trailer. It also renews the write deadline, which a long silence has let pass.
	if waited || x.head.Len() > 0 {
		if err := http.NewResponseController(x.w).Flush(); err != nil {
			return err
		}
	}
	x.copyFields(x.w.Header(), http.TrailerPrefix)
	return nil
}

// flow notes that payload is moving.
func (v *visit) flow() {
	if !v.passive {
		_ = v.route.Box.Flow() // a box that cannot wake ends the stream by itself
	}
}
