package api

import (
	"encoding/json"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"golang.org/x/text/encoding/unicode"

	"github.com/boxgate/boxgate/internal/problem"
)

// A refusalCatcher takes errors out of huma's hands, so that all are written in one way.
type refusalCatcher struct {
	http.ResponseWriter
	refusal error
}

func (c *refusalCatcher) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c *refusalCatcher) WriteHeader(status int) {
	if status < http.StatusBadRequest {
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
	text, err := unicode.UTF8BOM.NewDecoder().Bytes(data)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, v)
}
