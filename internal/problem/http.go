package problem

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"math"
	"net/http"
	"strconv"
	"time"
)

// Linger is how long a client may go on sending a body that has been answered.
const Linger = time.Second

// smallBody is what the server reads and drops by itself, to keep the connection.
const smallBody = 256 << 10

// From returns the [Error] in err. If there is none, it logs err and returns a stand-in.
func From(err error, log *slog.Logger) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	log.Error("a request failed", "error", err)
	return Internal.New("The gateway's log has the cause.", "the gateway could not do this")
}

// Write answers a request with the error's status and headers, and a body that reports it.
func (e *Error) Write(w http.ResponseWriter, r *http.Request, contentType string, body []byte) {
	h := w.Header()
	if e.RetryAfter > 0 {
		h.Set("Retry-After", strconv.Itoa(int(math.Ceil(e.RetryAfter.Seconds()))))
	}
	if e.Code == Unauthenticated {
		h.Set("WWW-Authenticate", "Bearer")
	}
	h.Set("Content-Type", contentType)
	h.Set("Content-Length", strconv.Itoa(len(body)))
	h.Set("Cache-Control", "no-store")
	// The server would wait for a body that a client with Expect never sends.
	stillSending := r.ProtoMajor == 1 && (r.ContentLength < 0 || r.ContentLength > smallBody || r.Header["Expect"] != nil)
	if stillSending {
		h.Set("Connection", "close")
	}
	w.WriteHeader(e.GetStatus())
	_, _ = w.Write(body) // a client that has left needs no answer
	// Closing on unread data resets the connection, and many clients then never see the answer.
	if rc := http.NewResponseController(w); stillSending && rc.Flush() == nil && rc.SetReadDeadline(time.Now().Add(Linger)) == nil {
		_, _ = io.Copy(io.Discard, r.Body)
	}
}

// WriteJSON answers a request with the error.
func (e *Error) WriteJSON(w http.ResponseWriter, r *http.Request) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(e) // strings always encode
	e.Write(w, r, "application/json", body.Bytes())
}

// CheckNotEarly refuses a request with effects that came as TLS early data,
// which an eavesdropper can send again.
func CheckNotEarly(r *http.Request) error {
	if r.TLS == nil || r.TLS.HandshakeComplete || r.Method == http.MethodGet || r.Method == http.MethodHead {
		return nil
	}
	return TooEarly.New("Send it again once the handshake is complete.", "%s is not accepted as TLS early data", r.Method)
}
