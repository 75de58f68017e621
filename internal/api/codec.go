package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"github.com/boxgate/boxgate/internal/problem"
)

// A refusalCatcher takes errors out of huma's hands, so that all are written in one way.
type refusalCatcher struct {
	http.ResponseWriter
	refusal error
	own     bool // the handler is not huma's, and writes any status itself
}

// Flush is for those that do not unwrap.
func (c *refusalCatcher) Flush() { _ = c.FlushError() }

func (c *refusalCatcher) FlushError() error {
	return http.NewResponseController(c.ResponseWriter).Flush()
}

func (c *refusalCatcher) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c *refusalCatcher) WriteHeader(status int) {
	if c.own || status < http.StatusBadRequest {
		c.ResponseWriter.WriteHeader(status)
	}
}

func marshal(w io.Writer, v any) error {
	if refusal, ok := v.(*problem.Error); ok {
		w.(*refusalCatcher).refusal = refusal
		return nil
	}
	return huma.DefaultJSONFormat.Marshal(w, v)
}

// unmarshal accepts the byte order mark that Windows puts at the start of a file.
func unmarshal(data []byte, v any) error {
	if !utf8.Valid(data) { // JSON would put U+FFFD in its place, and run another command than was meant
		return errors.New("it is not UTF-8")
	}
	return json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), v)
}
