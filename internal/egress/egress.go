// Package egress is the way out of a box: an HTTP proxy that has each destination judged.
package egress

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/boxgate/boxgate/internal/guard"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	maxHeader     = 64 << 10
	headerTimeout = time.Minute
	idleTimeout   = 2 * time.Minute
)

// Settings are how the gateway itself reaches the network.
type Settings struct {
	// Upstream returns the proxy for a destination, or nil to connect directly.
	Upstream func(*url.URL) (*url.URL, error)
	Resolver *net.Resolver
}

// A Proxy serves the connections that boxes make to their proxy address.
type Proxy struct {
	guard    *guard.Guard
	settings atomic.Pointer[Settings]
}

// New returns a proxy that must be configured before it serves.
func New(g *guard.Guard) *Proxy { return &Proxy{guard: g} }

// Configure applies to the connections that are made after it.
func (p *Proxy) Configure(s Settings) { p.settings.Store(&s) }

// A client is one connection from a box.
type client struct {
	*Proxy
	box       Source
	conn      net.Conn
	transport *http.Transport // its own, so that no two boxes share a connection
}

var quiet = log.New(io.Discard, "", 0) // a box could flood the log with its own mistakes

// Serve answers a box's connection until it or ctx ends.
func (p *Proxy) Serve(ctx context.Context, b Source, conn net.Conn) {
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	c := &client{Proxy: p, box: b, conn: conn, transport: newTransport()}
	defer c.transport.CloseIdleConnections()

	var hijacked atomic.Bool
	server := &http.Server{
		MaxHeaderBytes: maxHeader, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, ErrorLog: quiet,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnState: func(_ net.Conn, state http.ConnState) {
			if hijacked.Store(state == http.StateHijacked); state == http.StateClosed {
				finish()
			}
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := c.serve(w, r); err != nil {
				c.refuse(w, r, err)
			}
			if hijacked.Load() {
				finish()
			}
		}),
	}
	_ = server.Serve(&onlyConn{Conn: conn, over: ctx.Done()}) // it reports that there are no more
}

// onlyConn is a listener with one connection.
type onlyConn struct {
	net.Conn
	over     <-chan struct{}
	accepted bool
}

func (l *onlyConn) Addr() net.Addr { return l.LocalAddr() }

func (l *onlyConn) Accept() (net.Conn, error) {
	if l.accepted {
		<-l.over
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.Conn, nil
}

func (c *client) serve(w http.ResponseWriter, r *http.Request) (err error) {
	route, err := c.route(r)
	if err != nil {
		return err
	}
	if r.Method == http.MethodConnect {
		return tunnel(w, r, route)
	}
	(&httputil.ReverseProxy{
		Transport: c.transport, ErrorLog: quiet,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.RawQuery = r.In.URL.RawQuery // as it was spelled
			r.Out = r.Out.WithContext(route.attach(r.Out.Context()))
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, cause error) { err = route.failure(cause) },
	}).ServeHTTP(w, r)
	return err
}

// refuse answers in plain text, which is what tools show of a proxy's error, if anything.
func (c *client) refuse(w http.ResponseWriter, r *http.Request, err error) {
	if refusal, ok := errors.AsType[*guard.Refusal](err); ok {
		c.box.Blame(r.Context(), c.conn, refusal.Denial)
	}
	shown, ok := errors.AsType[*problem.Error](err)
	if !ok {
		panic(http.ErrAbortHandler) // the client has left, or the gateway is stopping
	}
	shown.Write(w, r, "text/plain; charset=utf-8", []byte(shown.Message+"\n"+shown.Hint+"\n"))
}
