package edge

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/boxgate/boxgate/internal/box"
)

// hopByHop reports whether a field concerns one connection alone (RFC 9110, section 7.6.1).
func hopByHop(name string, connection []string) bool {
	switch name {
	case "Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authenticate", "Proxy-Authorization",
		"Te", "Transfer-Encoding", "Upgrade", "Http2-Settings":
		return true
	}
	return len(connection) > 0 && httpguts.HeaderValuesContainsToken(connection, name)
}

// forwarding reports whether a field says who the client is, which a client must not be able to claim.
func forwarding(name string) bool {
	return name == "Forwarded" || name == "X-Real-Ip" || strings.HasPrefix(name, "X-Forwarded-")
}

// withKnownLength tells a GET without a body from one that streams. Over HTTP/3
// only reading tells them apart, and many apps refuse a chunked GET.
func withKnownLength(r *http.Request) *http.Request {
	if r.ProtoMajor < 3 || r.ContentLength >= 0 || expectsBody(r.Method) {
		return r
	}
	known, body := *r, bufio.NewReaderSize(r.Body, 16)
	if _, err := body.Peek(1); errors.Is(err, io.EOF) {
		known.ContentLength = 0
	}
	known.Body = struct {
		io.Reader
		io.Closer
	}{body, r.Body}
	return &known
}

func expectsBody(method string) bool {
	return method == http.MethodPost || method == http.MethodPut || method == http.MethodPatch
}

func wantedUpgrade(r *http.Request) string {
	protocols := r.Header["Upgrade"]
	// With h2c, later requests would pass by unseen.
	if len(protocols) != 1 || r.ContentLength != 0 || httpguts.HeaderValuesContainsToken(protocols, "h2c") ||
		!httpguts.HeaderValuesContainsToken(r.Header["Connection"], "upgrade") {
		return ""
	}
	return protocols[0]
}

func (x *exchange) appendRequestHead(head []byte) []byte {
	r := x.r
	target := r.RequestURI // as the client spelled it
	if !strings.HasPrefix(target, "/") {
		target = r.URL.RequestURI()
	}
	head = append(head, r.Method...)
	head = append(head, ' ')
	head = append(head, strings.ReplaceAll(target, " ", "%20")...)
	head = append(head, " HTTP/1.1\r\n"...)
	head = x.appendAddress(head)

	connection := r.Header["Connection"]
	for name, values := range r.Header {
		if hopByHop(name, connection) || forwarding(name) || name == "Content-Length" || name == "Host" || x.overridden(name) {
			continue
		}
		for _, value := range values {
			if value, keep := x.withoutCredentials(name, value); keep {
				head = appendField(head, name, x.inward(name, value))
			}
		}
	}
	head = appendField(x.appendSetFields(head), "Via", via[min(r.ProtoMajor, len(via)-1)])
	if x.upgrade != "" {
		head = appendField(appendField(head, "Connection", "Upgrade"), "Upgrade", x.upgrade)
	}
	if httpguts.HeaderValuesContainsToken(r.Header["Te"], "trailers") {
		head = appendField(head, "Te", "trailers")
	}
	return append(appendFraming(head, r), "\r\n"...)
}

var via = [...]string{1: "1.1 boxgate", 2: "2 boxgate", 3: "3 boxgate"}

// appendAddress says where the request was sent, and by whom.
func (x *exchange) appendAddress(head []byte) []byte {
	host, forwardedHost, scheme := x.r.Host, x.r.Host, x.domain.Scheme
	if x.route.Host != box.HostPreserve {
		host = x.route.LocalHost
		// An app that compares the origin with the forwarded host must find that they agree.
		if x.origin = x.mapOrigin(); x.origin.local != "" {
			forwardedHost, scheme = host, "http"
		}
	}
	head = appendField(head, "Host", host)
	head = appendField(head, "X-Forwarded-Host", forwardedHost)
	head = appendField(head, "X-Forwarded-Proto", scheme)
	return appendField(head, "X-Forwarded-For", x.IP)
}

// chunked reports whether the request's body goes to the app in chunks.
func chunked(r *http.Request) bool {
	return r.ContentLength < 0 || r.ContentLength > 0 && len(r.Trailer) > 0
}

func appendFraming(head []byte, r *http.Request) []byte {
	switch {
	case chunked(r):
		for name := range r.Trailer {
			head = appendField(head, "Trailer", name)
		}
		return appendField(head, "Transfer-Encoding", "chunked")
	case r.ContentLength > 0 || r.Header["Content-Length"] != nil || expectsBody(r.Method):
		return appendField(head, "Content-Length", strconv.FormatInt(r.ContentLength, 10))
	}
	return head
}

// appendField leaves out a value that would break its line. The server has
// checked what the client sent, but not what handlers before this one have set.
func appendField(head []byte, name, value string) []byte {
	if strings.IndexByte(value, '\n') >= 0 || strings.IndexByte(value, '\r') >= 0 {
		return head
	}
	head = append(append(head, name...), ": "...)
	return append(append(head, value...), "\r\n"...)
}
