package api

import (
	"cmp"
	"errors"
	"io"
	"mime"
	"net/http"
	"reflect"
	"strconv"

	"github.com/boxgate/boxgate/internal/space"

	"github.com/danielgtaylor/huma/v2"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/files"
	"github.com/boxgate/boxgate/internal/problem"
)

// This file is how REST sends the results that are not one JSON value.

const (
	binaryType = "application/octet-stream"
	linesType  = "application/x-ndjson"
)

// streamed returns the OpenAPI content of such a result, and nil for any other.
func (r *rest) streamed(result any) map[string]*huma.MediaType {
	lines := func(item reflect.Type) map[string]*huma.MediaType {
		return map[string]*huma.MediaType{linesType: {Schema: r.api.OpenAPI().Components.Schemas.Schema(item, true, "")}}
	}
	switch result.(type) {
	case *box.Download:
		return map[string]*huma.MediaType{binaryType: {}}
	case *box.Feed[box.Piece]:
		return lines(reflect.TypeFor[box.Piece]())
	case *box.Feed[space.Run]:
		return lines(reflect.TypeFor[space.Run]())
	case *box.Feed[files.Event]:
		return lines(reflect.TypeFor[files.Event]())
	}
	return nil
}

func (r *rest) stream(w http.ResponseWriter, who auth.Identity, result any) {
	switch result := result.(type) {
	case *box.Download:
		SendDownload(w, result)
	case *box.Feed[box.Piece]:
		sendFeed(r.Gateway, w, who, result)
	case *box.Feed[space.Run]:
		sendFeed(r.Gateway, w, who, result)
	case *box.Feed[files.Event]:
		sendFeed(r.Gateway, w, who, result)
	}
}

// SendDownload answers a request with a download, and closes it.
func SendDownload(w http.ResponseWriter, download *box.Download) {
	defer download.Close()
	offerAs(w.Header(), cmp.Or(download.Name, "download"), binaryType)
	if download.Size >= 0 {
		w.Header().Set("Content-Length", strconv.FormatInt(download.Size, 10))
	}
	if n, err := io.Copy(w, download); err != nil || n < download.Size {
		panic(http.ErrAbortHandler) // a file that was cut off must not look whole
	}
}

// offerAs has a browser save a file, which must never run as a page of the gateway.
func offerAs(h http.Header, name, kind string) {
	h.Set("Content-Type", kind)
	h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	h.Set("Content-Security-Policy", "sandbox")
}

// sendFeed writes a line for each item, and one for an error if that is how the feed ends.
func sendFeed[T any](g *Gateway, w http.ResponseWriter, who auth.Identity, feed *box.Feed[T]) {
	defer feed.Close()
	w.Header().Set("Content-Type", linesType)
	for rc := http.NewResponseController(w); rc.Flush() == nil; {
		item, err := feed.Next()
		if errors.Is(err, io.EOF) {
			_ = rc.Flush() // renews the write deadline
			return
		}
		if err = cmp.Or(err, g.Tokens.CheckNotRevoked(who)); err != nil {
			_ = huma.DefaultJSONFormat.Marshal(w, problem.From(err, g.Log))
			return
		}
		_ = huma.DefaultJSONFormat.Marshal(w, item) // the flush reports a client that has left
	}
}
