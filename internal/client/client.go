// Package client calls a gateway's REST API, for the CLI and the MCP adapter.
// It sends no request twice unless that is harmless.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/boxgate/boxgate/internal/problem"
)

// A Client reaches one gateway as one caller.
type Client struct {
	Endpoint string // without a slash at its end
	Header   http.Header
	Box      string // may be empty
}

// New returns a client of an endpoint. One that ends in /v1/boxes/ID names the box.
func New(endpoint string, header http.Header) (Client, error) {
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.RawQuery != "" || u.User != nil {
		return Client{}, problem.Invalid.New("Write it as in https://boxgate.example.com, with no password or query.", "the endpoint is not a gateway's URL")
	}
	base, box, _ := strings.Cut(strings.TrimRight(endpoint, "/"), "/v1/boxes/")
	return Client{Endpoint: base, Header: header, Box: box}, nil
}

// InBox starts the path of a route under the client's box.
const InBox = "/v1/boxes/{box}"

// A Request is one call of the API.
type Request struct {
	Method, Path string
	Query        url.Values
	Header       http.Header
	Body         any // a reader of raw bytes, or something to send as JSON
}

// A redirect would turn a POST into a GET, and take the headers to another host.
var web = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (c Client) build(ctx context.Context, r Request) (*http.Request, error) {
	if rest, inBox := strings.CutPrefix(r.Path, InBox); inBox {
		if c.Box == "" {
			return nil, problem.Invalid.New(`Name one with --box or BOXGATE_BOX. "boxgate boxes start" starts one.`, "no box is named")
		}
		r.Path = "/v1/boxes/" + url.PathEscape(c.Box) + rest
	}
	contentType := "application/octet-stream"
	body, raw := r.Body.(io.Reader)
	if !raw && r.Body != nil {
		var encoded bytes.Buffer
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(r.Body); err != nil {
			return nil, err
		}
		body, contentType = &encoded, "application/json"
	}
	req, err := http.NewRequestWithContext(ctx, r.Method, c.Endpoint+r.Path, body)
	if err != nil {
		return nil, err
	}
	req.URL.RawQuery = r.Query.Encode()
	maps.Copy(req.Header, c.Header)
	maps.Copy(req.Header, r.Header)
	req.Header.Set("Content-Type", contentType)
	return req, nil
}

// A Reply is the body of a response that has succeeded.
type Reply struct {
	io.ReadCloser
	ContentType string
	Size        int64 // -1 if unknown
}

func (r Reply) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // a reader's end is never wrapped
		err = ErrBrokenOff(err)
	}
	return n, err
}

// Open makes a request. A refusal, or the lack of an answer, is a [problem.Error].
func (c Client) Open(ctx context.Context, r Request) (Reply, error) {
	req, err := c.build(ctx, r)
	if err != nil {
		return Reply{}, err
	}
	resp, err := web.Do(req)
	if err != nil {
		return Reply{}, cmp.Or(ctx.Err(), c.errNoReply(err))
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		defer resp.Body.Close()
		return Reply{}, c.refusalIn(resp)
	}
	return Reply{resp.Body, resp.Header.Get("Content-Type"), resp.ContentLength}, nil
}

// Call makes a request whose reply is one JSON value.
func Call[Out any](ctx context.Context, c Client, r Request) (out Out, _ error) {
	reply, err := c.Open(ctx, r)
	if err != nil {
		return out, err
	}
	defer reply.Close()
	body, err := io.ReadAll(reply)
	if err == nil && json.Unmarshal(body, &out) != nil {
		err = c.errNoGateway(http.StatusBadGateway, "with something other than its JSON")
	}
	return out, err
}
