package tests

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

// serveRaw plays an app byte by byte. answer is given each request with its
// number on the connection, and says whether to read another.
func serveRaw(g *rig.Gateway, b rig.Box, answer func(conn net.Conn, r *http.Request, nth int) bool) string {
	listener := g.Listen(b, "127.0.0.1:3000")
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				for nth, reader := 1, bufio.NewReader(conn); ; nth++ {
					r, err := http.ReadRequest(reader)
					if err != nil {
						return
					}
					if _, err := io.Copy(io.Discard, r.Body); err != nil || !answer(conn, r, nth) {
						return
					}
				}
			}()
		}
	}()
	return b.Declare(JSON{"port": 3000}).URL
}

const okResponse = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

func TestBadResponseCostsOnlyItsRequest(t *testing.T) {
	g := start(t, rig.Options{})
	forever := func(start, piece string) io.Reader { return io.MultiReader(strings.NewReader(start), repeater(piece)) }
	responses := map[string]io.Reader{
		"/nothing":         strings.NewReader(""),
		"/garbage":         strings.NewReader("SSH-2.0-OpenSSH\r\n\r\n"),
		"/half-a-header":   strings.NewReader("HTTP/1.1 200 OK\r\nContent-"),
		"/status":          strings.NewReader("HTTP/1.1 042 What\r\n\r\n"),
		"/two-lengths":     strings.NewReader("HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nok"),
		"/negative-length": strings.NewReader("HTTP/1.1 200 OK\r\nContent-Length: -1\r\n\r\n"),
		"/encoding":        strings.NewReader("HTTP/1.1 200 OK\r\nTransfer-Encoding: rot13\r\n\r\n"),
		"/unasked-switch":  strings.NewReader("HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\nConnection: upgrade\r\n\r\n"),
		"/endless-header":  forever("HTTP/1.1 200 OK\r\n", "A: b\r\n"),
		"/endless-interim": forever("", "HTTP/1.1 100 Continue\r\n\r\n"),
	}
	silent := make(chan bool)
	link := serveRaw(g, g.NewBox(nil), func(conn net.Conn, r *http.Request, _ int) bool {
		if r.URL.Path == "/silent" {
			<-silent
		}
		response, bad := responses[r.URL.Path]
		if !bad {
			response = strings.NewReader(okResponse)
		}
		_, err := io.Copy(conn, response)
		return err == nil && !bad
	})
	slow := make(chan rig.Reply)
	go func() { slow <- g.Get(link + "/silent") }()
	for path := range responses {
		g.Fetch("POST", link+path, nil).WantError(502, "no_answer")
		rig.Equal(t, "the request after "+path, g.Get(link).Want(200).Body, "ok")
	}
	close(silent)
	(<-slow).Want(200)
	rig.Lacks(t, g.Log(), keyOf(link))
}

type repeater string

func (r repeater) Read(p []byte) (int, error) { return copy(p, r), nil }

func TestCutOffBodyNeverLooksComplete(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, f front) {
		const chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npart\r\n"
		responses := map[string]string{
			"/sized":        "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\npart",
			"/large":        "HTTP/1.1 200 OK\r\nContent-Length: 9000000\r\n\r\n" + strings.Repeat("x", 3<<20),
			"/chunked":      chunked,
			"/bad-chunk":    chunked + "zz\r\n",
			"/no-last-line": chunked + "0\r\n",
		}
		link := serveRaw(f.g, f.box, func(conn net.Conn, r *http.Request, _ int) bool {
			fmt.Fprint(conn, responses[r.URL.Path])
			return false
		})
		for path := range responses {
			resp, err := f.HTTP.Get(link + path)
			if err == nil {
				_, err = io.ReadAll(resp.Body)
				resp.Body.Close()
			}
			if err == nil {
				t.Errorf("%s looks complete", path)
			}
		}
	})
}

func TestOldStyleResponsesPass(t *testing.T) {
	g := start(t, rig.Options{})
	responses := map[string]string{
		"/until-close": "HTTP/1.0 200 OK\r\n\r\nbody",
		"/no-reason":   "HTTP/1.1 200\r\ncontent-length: 4\r\nconnection: close\r\n\r\nbody",
		"/bare-lf":     "HTTP/1.1 200 OK\nContent-Length: 4\nConnection: close\n\nbody",
		"/extension":   "HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: Chunked\r\n\r\n4;a=b\r\nbody\r\n0\r\n\r\n",
		"/same-length": "HTTP/1.0 200 OK\r\nContent-Length: 4\r\nContent-Length: 4\r\n\r\nbody",
		"/big-header":  "HTTP/1.0 200 OK\r\nX-Big: " + strings.Repeat("x", 200_000) + "\r\n\r\nbody",
	}
	link := serveRaw(g, g.NewBox(nil), func(conn net.Conn, r *http.Request, _ int) bool {
		fmt.Fprint(conn, responses[r.URL.Path])
		return false
	})
	for path := range responses {
		reply := g.Get(link + path)
		rig.Equal(t, path, reply.Body, "body")
		rig.Equal(t, "a guessed type", reply.Header["Content-Type"], nil)
	}
}

func TestStaleConnectionIsNoticedBeforeUse(t *testing.T) {
	g := start(t, rig.Options{})
	parting := make(chan string)
	link := serveRaw(g, g.NewBox(nil), func(conn net.Conn, _ *http.Request, _ int) bool {
		fmt.Fprint(conn, okResponse)
		fmt.Fprint(conn, <-parting)
		conn.Close()
		parting <- "closed"
		return false
	})
	for _, lastWords := range []string{"", "HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n", ""} {
		g.Fetch("POST", link, "cannot be sent twice").Want(200)
		parting <- lastWords
		<-parting
	}
}

func TestOnlySafeRequestsAreSentAgain(t *testing.T) {
	g := start(t, rig.Options{})
	var arrivals atomic.Int32
	// The app takes a second request on a connection, and then hangs up on it.
	link := serveRaw(g, g.NewBox(nil), func(conn net.Conn, r *http.Request, nth int) bool {
		if r.URL.Path == "/counted" {
			arrivals.Add(1)
		}
		if nth == 1 {
			fmt.Fprint(conn, okResponse)
		}
		return nth == 1
	})
	// On a busy machine the first connection may have aged out of the pool; then nothing was tested.
	rig.Eventually(t, "a GET is sent again", func() bool {
		g.Get(link).Want(200)
		arrivals.Store(0)
		g.Get(link + "/counted").Want(200)
		return arrivals.Load() == 2
	})
	for _, method := range []string{"POST", "DELETE"} {
		rig.Eventually(t, "a "+method+" meets a closing connection", func() bool {
			g.Get(link).Want(200)
			arrivals.Store(0)
			reply := g.Fetch(method, link+"/counted", nil)
			rig.Equal(t, "arrivals of a "+method, arrivals.Load(), 1)
			return reply.Status == 502
		})
	}
}

func TestFreezeDropsIdleConnections(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	link := serveRaw(g, b, func(conn net.Conn, _ *http.Request, nth int) bool {
		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n%d", min(nth, 2))
		return true
	})
	rig.Eventually(t, "a connection is used again", func() bool { return g.Get(link).Body == "2" })
	b.Freeze()
	rig.Equal(t, "the request's number on its connection", g.Get(link).Body, "1")
}

func TestShortBodyNeverRunsIntoTheNextRequest(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, f front) {
		bodies := make(chan string, 2)
		link := f.serve(func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).EnableFullDuplex()
			w.Header().Set("Content-Length", "0")
			flush(w) // it answers first, so that the connection looks free
			body, _ := io.ReadAll(r.Body)
			bodies <- string(body)
		})
		short := f.Request("POST", link, io.MultiReader(strings.NewReader("abc")))
		short.ContentLength = 40
		if resp, err := f.HTTP.Do(short); err == nil {
			resp.Body.Close()
		}
		f.Fetch("POST", link, "second").Want(200)
		rig.Lacks(t, <-bodies, "POST")
	})
}

func TestCutOffBodyResetsAnHTTP10Client(t *testing.T) {
	g := start(t, rig.Options{})
	link := serveRaw(g, g.NewBox(nil), func(conn net.Conn, _ *http.Request, _ int) bool {
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npart\r\n")
		return false
	})
	conn, err := net.Dial("tcp", g.Addr)
	rig.Check(t, err)
	defer conn.Close()
	fmt.Fprintf(conn, "GET / HTTP/1.0\r\nHost: %s\r\n\r\n", hostOf(link))
	if answer, err := io.ReadAll(conn); err == nil {
		t.Errorf("this ended cleanly: %s", answer)
	}
}
