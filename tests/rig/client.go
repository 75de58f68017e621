package rig

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
)

// JSON is a request's body.
type JSON = map[string]any

// A Client calls a gateway with one token. It knows the wire format only, as an outside program does.
type Client struct {
	T     testing.TB
	HTTP  *http.Client
	URL   string
	Token string
}

// A Reply is a response, read to its end.
type Reply struct {
	t       testing.TB
	request string
	Status  int
	Header  http.Header
	Trailer http.Header
	Body    string
}

// Request builds a request. The body is nil, a string, bytes, a reader, or
// something to send as JSON. header is names and values in turn.
func (c Client) Request(method, url string, body any, header ...string) *http.Request {
	c.T.Helper()
	var reader io.Reader
	switch body := body.(type) {
	case nil:
	case string:
		reader = strings.NewReader(body)
	case []byte:
		reader = bytes.NewReader(body)
	case io.Reader:
		reader = body
	default:
		encoded, err := json.Marshal(body)
		Check(c.T, err)
		reader = bytes.NewReader(encoded)
	}
	req, err := http.NewRequest(method, url, reader)
	Check(c.T, err)
	for i := 0; i < len(header); i += 2 {
		req.Header.Add(header[i], header[i+1])
	}
	return req
}

// Send makes a request. If it fails, the test has failed and the reply's status is zero.
func (c Client) Send(req *http.Request) Reply {
	c.T.Helper()
	reply := Reply{t: c.T, request: req.Method + " " + req.URL.String()}
	resp, err := c.HTTP.Do(req)
	if err == nil {
		defer resp.Body.Close()
		var body []byte
		body, err = io.ReadAll(resp.Body)
		reply.Status, reply.Header, reply.Trailer, reply.Body = resp.StatusCode, resp.Header, resp.Trailer, string(body)
	}
	if err != nil {
		c.T.Errorf("%s: %v", reply.request, err)
	}
	return reply
}

// Fetch makes a request without a token.
func (c Client) Fetch(method, url string, body any, header ...string) Reply {
	c.T.Helper()
	return c.Send(c.Request(method, url, body, header...))
}

// Get fetches a URL without a token.
func (c Client) Get(url string, header ...string) Reply {
	c.T.Helper()
	return c.Fetch(http.MethodGet, url, nil, header...)
}

// Call makes a request of the API.
func (c Client) Call(method, path string, body any, header ...string) Reply {
	c.T.Helper()
	req := c.Request(method, c.URL+path, body, append([]string{"Authorization", "Bearer " + c.Token}, header...)...)
	reply := c.Send(req)
	if _, timed := c.T.(*testing.B); !timed {
		c.checkContract(req, reply)
	}
	return reply
}

// As returns a client with a new token, named after its role. An empty team is the caller's own.
func (c Client) As(role, team string) Client {
	c.T.Helper()
	request := JSON{"name": "a " + role, "role": role}
	if team != "" {
		request["team"] = team
	}
	var issued struct{ Token string }
	c.Call("POST", "/v1/tokens", request).Want(201).Into(&issued)
	c.Token = issued.Token
	return c
}

// For returns the client as a subtest uses it.
func (c Client) For(t testing.TB) Client {
	c.T = t
	return c
}

// Want ends the test unless the reply has that status.
func (r Reply) Want(status int) Reply {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("%s: got %d, want %d: %.1000s", r.request, r.Status, status, r.Body)
	}
	return r
}

// WantError checks that the reply is an error with a hint, and that it says each of the parts.
func (r Reply) WantError(status int, code string, parts ...string) Reply {
	r.t.Helper()
	var problem struct{ Error, Code, Hint string }
	r.Want(status).Into(&problem)
	if problem.Code != code || problem.Error == "" || problem.Hint == "" {
		r.t.Errorf("%s: want an error with the code %s and a hint, got %s", r.request, code, r.Body)
	}
	Contains(r.t, problem.Error+"\n"+problem.Hint, parts...)
	return r
}

// Into decodes the reply's JSON.
func (r Reply) Into(target any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Body), target); err != nil {
		r.t.Fatalf("%s: %v in %.1000s", r.request, err, r.Body)
	}
}
