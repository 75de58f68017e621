package tests

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"

	"github.com/boxgate/boxgate/tests/rig"
)

// A front is a gateway with a box, and a client that speaks one version of HTTP.
type front struct {
	rig.Client
	g     *rig.Gateway
	box   rig.Box
	major int
}

func (f front) serve(handler http.HandlerFunc) string { return f.g.Serve(f.box, 3000, handler) }

func (f front) do(req *http.Request) *http.Response {
	f.T.Helper()
	resp, err := f.HTTP.Do(req)
	rig.Check(f.T, err)
	f.T.Cleanup(func() { resp.Body.Close() })
	rig.Equal(f.T, "HTTP version", resp.ProtoMajor, f.major)
	return resp
}

func overEachProtocol(t *testing.T, test func(*testing.T, front)) {
	t.Parallel()
	for major := 1; major <= 3; major++ {
		t.Run(fmt.Sprint("HTTP", major), func(t *testing.T) {
			g := start(t, rig.Options{TLS: major > 1})
			f := front{g.Client, g, g.NewBox(nil), major}
			f.HTTP = g.NewHTTPClient()
			f.HTTP.Transport.(*http.Transport).ForceAttemptHTTP2 = major == 2
			if major == 3 {
				transport := &http3.Transport{TLSClientConfig: g.TLSConfig, DisableCompression: true,
					Dial: func(ctx context.Context, _ string, tlsConfig *tls.Config, config *quic.Config) (*quic.Conn, error) {
						return quic.DialAddr(ctx, g.Addr, tlsConfig, config)
					}}
				t.Cleanup(func() { transport.Close() })
				f.HTTP.Transport = transport
			}
			test(t, f)
		})
	}
}

func flush(w http.ResponseWriter) { _ = http.NewResponseController(w).Flush() }

func TestProxyPassesRangesAndHead(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, f front) {
		content := noise(300_000)
		link := f.serve(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Etag", `"v1"`)
			http.ServeContent(w, r, "file.bin", time.Time{}, bytes.NewReader(content))
		})
		head := f.Fetch("HEAD", link, nil).Want(200)
		rig.Equal(t, "HEAD", []string{head.Header.Get("Content-Length"), head.Body}, []string{"300000", ""})
		part := f.Get(link, "Range", "bytes=100-199").Want(206)
		rig.Equal(t, "range", []string{part.Header.Get("Content-Range"), part.Body}, []string{"bytes 100-199/300000", string(content[100:200])})
		f.Get(link, "If-None-Match", `"v1"`).Want(304)
		rig.Equal(t, "the whole is equal", f.Get(link).Body == string(content), true)
	})
}

func TestProxyStreamsBothWaysAtOnce(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, f front) {
		link := f.serve(func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).EnableFullDuplex()
			flush(w)
			for lines := bufio.NewScanner(r.Body); lines.Scan(); flush(w) {
				fmt.Fprintln(w, strings.ToUpper(lines.Text()))
			}
		})
		body, writer := io.Pipe()
		replies := bufio.NewScanner(f.do(f.Request("POST", link, body)).Body) // the header comes before any body
		for _, word := range []string{"one", "two", "three"} {
			fmt.Fprintln(writer, word)
			replies.Scan()
			rig.Equal(t, "reply", replies.Text(), strings.ToUpper(word))
		}
		writer.Close()
		rig.Equal(t, "more", replies.Scan(), false)
		rig.Check(t, replies.Err())
	})
}

func TestProxyHoldsNothingBack(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, f front) {
		seen := make(chan bool)
		link := f.serve(func(w http.ResponseWriter, r *http.Request) {
			fields := map[string][2]string{"/events": {"Content-Type", "text/event-stream"}, "/sized": {"Content-Length", "4"}, "/chunked": {"X", "x"}}
			w.Header().Set(fields[r.URL.Path][0], fields[r.URL.Path][1])
			for range 4 {
				fmt.Fprint(w, "x")
				flush(w)
				<-seen
			}
		})
		for _, path := range []string{"/events", "/sized", "/chunked"} {
			body := f.do(f.Request("GET", link+path, nil)).Body
			for range 4 {
				_, err := io.ReadFull(body, make([]byte, 1))
				rig.Check(t, err)
				seen <- true
			}
		}
	})
}

func TestProxyPassesTrailersAndEarlyHints(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, f front) {
		link := f.serve(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Link", "</style.css>; rel=preload")
			w.WriteHeader(http.StatusEarlyHints)
			w.Header().Del("Link")
			w.Header().Set("Trailer", "Announced")
			body, _ := io.ReadAll(r.Body)
			fmt.Fprint(w, string(body), " ", r.Header.Get("Te"))
			w.Header().Set("Announced", "got "+r.Trailer.Get("Checksum"))
			w.Header().Set(http.TrailerPrefix+"Surprise", "yes")
		})
		var hints []string
		req := f.Request("POST", link, io.MultiReader(strings.NewReader("body")), "Te", "trailers")
		req.Trailer = http.Header{"Checksum": {"42"}}
		reply := f.Send(req.WithContext(httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
			Got1xxResponse: func(status int, header textproto.MIMEHeader) error {
				hints = append(hints, fmt.Sprint(status, " ", header.Get("Link")))
				return nil
			},
		}))).Want(200)
		rig.Equal(t, "hints", hints, []string{"103 </style.css>; rel=preload"})
		rig.Equal(t, "the final Link", reply.Header["Link"], nil)
		rig.Equal(t, "body", reply.Body, "body trailers")
		want := http.Header{"Announced": {"got 42"}, "Surprise": {"yes"}}
		if f.major == 3 { // quic-go gives a request's trailer to a request that Caddy has copied by then
			want.Set("Announced", "got")
		}
		rig.Equal(t, "trailer", reply.Trailer, want)
	})
}

func TestAppDecidesOnExpect(t *testing.T) {
	g := start(t, rig.Options{})
	link := g.Serve(g.NewBox(nil), 3000, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/refuse" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		_, _ = io.Copy(w, r.Body)
	})
	rig.Equal(t, "body", g.Fetch("PUT", link, "content", "Expect", "100-continue").Want(200).Body, "content")
	answer := rawExchange(t, g, "PUT /refuse HTTP/1.1\r\nHost: "+hostOf(link)+"\r\nExpect: 100-continue\r\nContent-Length: 5\r\n\r\n")
	rig.Contains(t, answer, "HTTP/1.1 403 ")
}

func TestContinueReachesTheClient(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, f front) {
		link := f.serve(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			_, _ = w.Write(body)
		})
		body, writer := io.Pipe()
		ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
		defer cancel()
		send := sync.OnceFunc(func() {
			go func() {
				_, err := io.WriteString(writer, "content")
				writer.CloseWithError(err)
			}()
		})
		req := f.Request("PUT", link, body, "Expect", "100-continue")
		reply := f.Send(req.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{Got100Continue: send})))
		rig.Equal(t, "body", reply.Want(200).Body, "content")
	})
}

func TestEarlyAnswerReachesAClientThatIsStillSending(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, f front) {
		link := f.serve(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "too big", http.StatusRequestEntityTooLarge)
		})
		for range 5 {
			rig.Equal(t, "body", f.Fetch("POST", link, make([]byte, 8<<20)).Want(413).Body, "too big\n")
		}
	})
}

func TestClientThatLeavesCancelsTheApp(t *testing.T) {
	overEachProtocol(t, func(t *testing.T, f front) {
		arrived, ended := make(chan bool), make(chan error)
		link := f.serve(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/stream" {
				flush(w)
			}
			arrived <- true
			_, err := io.ReadAll(r.Body)
			<-r.Context().Done()
			ended <- err
		})
		for _, path := range []string{"/wait", "/stream", "/upload"} {
			ctx, leave := context.WithCancel(t.Context())
			req := f.Request("GET", link+path, nil)
			if path == "/upload" {
				body, writer := io.Pipe()
				context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
				req = f.Request("POST", link+path, io.MultiReader(strings.NewReader("a part"), body))
			}
			go func() {
				if resp, err := f.HTTP.Do(req.WithContext(ctx)); err == nil {
					_, _ = io.Copy(io.Discard, resp.Body)
					resp.Body.Close()
				}
			}()
			<-arrived
			leave()
			rig.Equal(t, path+": the app saw a broken body", <-ended != nil, path == "/upload")
		}
	})
}

func TestHugeBodiesTakeNoMemory(t *testing.T) {
	g := start(t, rig.Options{})
	const size = 512 << 20
	source := func() io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }
	sum := func(r io.Reader) string {
		hash := sha256.New()
		_, err := io.Copy(hash, r)
		return fmt.Sprintf("%x %v", hash.Sum(nil), err)
	}
	link := g.Serve(g.NewBox(nil), 3000, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Sum", sum(r.Body))
		w.Header().Set("Content-Length", itoa(size))
		_, _ = io.Copy(w, source())
	})
	peak := func() int64 {
		gateway, err := procfs.NewProc(g.PID())
		rig.Check(t, err)
		status, err := gateway.NewStatus()
		rig.Check(t, err)
		return int64(status.VmHWM)
	}
	before := peak()
	resp, err := g.HTTP.Do(g.Request("POST", link, source()))
	rig.Check(t, err)
	defer resp.Body.Close()
	want := sum(source())
	rig.Equal(t, "what the app got", resp.Header.Get("Sum"), want)
	rig.Equal(t, "what the client got", sum(resp.Body), want)
	if growth := peak() - before; growth > size/4 { // the race detector adds up to 50 MiB
		t.Errorf("the gateway grew by %d MiB", growth>>20)
	}
}

func TestCompressionComesFromEncode(t *testing.T) {
	g := start(t, rig.Options{Boxes: "encode gzip"})
	text := strings.Repeat("compressible ", 100_000)
	link := g.Serve(g.NewBox(nil), 3000, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", itoa(len(text)))
		fmt.Fprint(w, text)
	})
	g.HTTP.Transport.(*http.Transport).DisableCompression = false
	resp, err := g.HTTP.Get(link)
	rig.Check(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	rig.Check(t, err)
	rig.Equal(t, "compressed", resp.Uncompressed, true)
	rig.Equal(t, "equal", string(body) == text, true)
}
