package e2b

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/boxgate/boxgate/internal/problem"
)

// This file reads requests strictly, so that nothing a caller asks for is ignored.

const (
	maxMessage = 1 << 20
	jsonType   = "application/json"
)

// object is a part of a reply that needs no type of its own.
type object = map[string]any

func (c *call) body() ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(c.r.Body, maxMessage+1))
	switch {
	case err != nil:
		return nil, problem.Invalid.New("Send it again.", "the body could not be read to its end")
	case len(body) > maxMessage:
		return nil, problem.RequestTooLarge.New("Send less at a time, or write it to a file.", "a message can have %d bytes", maxMessage)
	}
	return body, nil
}

// discardBody lets a client finish sending, for a while. Over HTTP/2 the SDK
// reports an answer that comes sooner as a failure of the network.
func (c *call) discardBody() {
	const patience, step = 5 * time.Second, 64 << 10
	deadline := time.Now().Add(patience)
	err := http.NewResponseController(c.w).SetReadDeadline(deadline)
	for err == nil && c.r.Header["Expect"] == nil && time.Now().Before(deadline) { // Caddy puts off its own with each read
		_, err = io.CopyN(io.Discard, c.r.Body, step)
	}
}

// read decodes the request's body, which may be empty.
func (c *call) read(into any) error {
	body, err := c.body()
	if err != nil || len(body) == 0 {
		return err
	}
	return decode(body, into)
}

func decode(message []byte, into any) error {
	const hint = "Use the E2B SDK, which sends JSON."
	if !utf8.Valid(message) { // JSON would put U+FFFD in its place, and run another command than was meant
		return problem.Invalid.New(hint, "the message is not UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(message))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		return nil
	}
	if field, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		return unsupported("the option %.100s", field)
	}
	return problem.Invalid.New(hint, "the message cannot be read: %.200v", err)
}

// query returns the request's parameters, if it has no others than these.
func (c *call) query(known ...string) (url.Values, error) {
	query, err := url.ParseQuery(c.r.URL.RawQuery)
	if err != nil {
		return nil, problem.Invalid.New("Escape its values.", "the query cannot be read: %.200v", err)
	}
	for name := range query {
		if !slices.Contains(known, name) {
			return nil, unsupported("the parameter %.100q", name)
		}
	}
	return query, nil
}

func (c *call) reply(status int, body any) error {
	c.w.Header().Set("Content-Type", jsonType)
	c.w.WriteHeader(status)
	_ = json.NewEncoder(c.w).Encode(body) // a client that has left needs no answer
	return nil
}
