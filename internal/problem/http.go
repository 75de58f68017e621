package problem

import (
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"net/http"
	"strconv"
)

// From returns the [Error] in err. If there is none, it logs err and returns a stand-in.
func From(err error, log *slog.Logger) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	log.Error("a request failed", "error", err)
	return Internal.New("The gateway's log has the cause.", "the gateway could not do this")
}

// GetHeaders returns the response headers that go with the error.
func (e *Error) GetHeaders() http.Header {
	header := http.Header{}
	if e.RetryAfter > 0 {
		header.Set("Retry-After", strconv.Itoa(int(math.Ceil(e.RetryAfter.Seconds()))))
	}
	if e.Code == Unauthenticated {
		header.Set("WWW-Authenticate", "Bearer")
	}
	return header
}

// WriteHeader begins a response that reports the error in the given format.
func (e *Error) WriteHeader(w http.ResponseWriter, contentType string) {
	for name, values := range e.GetHeaders() {
		w.Header()[name] = values
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(e.GetStatus())
}

// WriteJSON answers a request with the error.
func (e *Error) WriteJSON(w http.ResponseWriter) {
	e.WriteHeader(w, "application/json")
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(e) // a client that has left needs no answer
}

// CheckNotEarly refuses a request with effects that came as TLS early data,
// which an eavesdropper can send again.
func CheckNotEarly(r *http.Request) error {
	if r.TLS == nil || r.TLS.HandshakeComplete || r.Method == http.MethodGet || r.Method == http.MethodHead {
		return nil
	}
	return TooEarly.New("Send it again once the handshake is complete.", "%s is not accepted as TLS early data", r.Method)
}
