package tests

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

// A script is a generated exchange: what the client sends, and how the app answers.
type script struct {
	method, target    string
	request, response message
	status            int
}

type message struct {
	header, trailer http.Header
	body            []byte
	chunked         bool
}

// An observation is what one side saw of the other.
type observation struct {
	Start           string
	Header, Trailer http.Header
	Body            [sha256.Size]byte
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func generateMessage(r *rand.Rand, hasBody bool, names ...string) message {
	m := message{header: http.Header{}}
	names = append(names, "X-One", "X-Two", "Cache-Control", "Content-Type", "Content-Encoding", "Keep-Alive", "Proxy-Connection")
	for range r.IntN(8) {
		m.header.Add(pick(r, names...), pick(r, "", "a", "a, b", `"quoted; x=1"`, "späce", strings.Repeat("long", 50)))
	}
	if r.IntN(5) == 0 {
		m.header.Set("Connection", pick(r, "X-One", "x-two, keep-alive"))
	}
	if hasBody {
		m.body, m.chunked = noise(pick(r, 0, 1, 1024, 4096, 65536, 65537, 1_300_000)), r.IntN(2) == 0
		if m.chunked && len(m.body) > 0 && r.IntN(2) == 0 {
			m.trailer = http.Header{"X-Checksum": {"1", "2"}}
		}
	}
	return m
}

func generateScript(r *rand.Rand) script {
	s := script{
		method: pick(r, "GET", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND"),
		target: pick(r, "/", "/a/b.js", "//double//slash", "/a%2Fb/%E7%95%8C", "/dots/../up", "/@fs/x:y") + pick(r, "", "?", "?a=1&b=%20", "?a=b+c"),
		status: pick(r, 200, 200, 201, 204, 206, 302, 304, 404, 418, 500, 503),
	}
	s.request = generateMessage(r, s.method != "GET" && s.method != "HEAD", "Accept", "Accept-Encoding", "Authorization", "Range", "Proxy-Authorization", "X-Forwarded-For")
	s.response = generateMessage(r, s.status != 204 && s.status != 304, "Set-Cookie", "Location", "Etag", "Vary", "Www-Authenticate", "Proxy-Authenticate")
	return s
}

func (s *script) answer(w http.ResponseWriter) {
	maps.Copy(w.Header(), s.response.header)
	w.Header()["Date"], w.Header()["Server"] = []string{"then"}, []string{"app"}
	if w.Header()["Content-Type"] == nil {
		w.Header().Set("Content-Type", "x/y") // httputil would guess one
	}
	if !s.response.chunked {
		w.Header().Set("Content-Length", itoa(len(s.response.body)))
	}
	w.WriteHeader(s.status)
	flush(w)
	_, _ = w.Write(s.response.body)
	for name, values := range s.response.trailer {
		w.Header()[http.TrailerPrefix+name] = values
	}
}

// without removes the fields that the documentation says boxgate sets.
func without(header http.Header, names ...string) http.Header {
	for _, name := range names {
		header.Del(name)
	}
	return header
}

func TestProxyAgreesWithHTTPUtil(t *testing.T) {
	g := start(t, rig.Options{})
	var current atomic.Pointer[script]
	seenByApp := make(chan observation, 1)
	app := func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		header := without(r.Header, "Via", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Forwarded-For")
		if len(body) == 0 {
			header.Del("Content-Length") // zero, or none
		}
		seenByApp <- observation{r.Method + " " + r.RequestURI, header, r.Trailer, sha256.Sum256(body)}
		current.Load().answer(w)
	}
	ours := g.Serve(g.NewBox(nil), 3000, app)

	origin := httptest.NewServer(http.HandlerFunc(app))
	defer origin.Close()
	reference := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", origin.Listener.Addr().String()
		},
		Transport: &http.Transport{DisableCompression: true},
	}
	peer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // or the server may close it under the transport
		r.Body = io.NopCloser(bytes.NewReader(body))
		reference.ServeHTTP(w, r)
	}))
	defer peer.Close()
	direct := g.Client
	direct.HTTP = &http.Client{Transport: &http.Transport{DisableCompression: true}, CheckRedirect: g.HTTP.CheckRedirect}

	play := func(c rig.Client, base string, s *script) [2]observation {
		req := c.Request(s.method, base, s.request.body)
		if s.request.chunked {
			req.ContentLength = -1
		}
		target, err := url.ParseRequestURI(s.target)
		rig.Check(t, err)
		target.Scheme, target.Host = req.URL.Scheme, req.URL.Host
		req.URL, req.Header, req.Trailer = target, s.request.header.Clone(), s.request.trailer.Clone()
		reply := c.Send(req)
		header := without(reply.Header, "Referrer-Policy", "X-Robots-Tag")
		if s.response.chunked {
			header.Del("Content-Length") // of a short stream that had ended before it was passed on
		}
		return [2]observation{<-seenByApp, {fmt.Sprint(reply.Status), header, reply.Trailer, sha256.Sum256([]byte(reply.Body))}}
	}
	for seed := range uint64(600) {
		s := generateScript(rand.New(rand.NewPCG(seed, 0)))
		current.Store(&s)
		rig.Equal(t, fmt.Sprint("seed ", seed), play(g.Client, ours, &s), play(direct, peer.URL, &s))
		if t.Failed() {
			return
		}
	}
}
