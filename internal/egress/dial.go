package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"golang.org/x/net/proxy"
)

const (
	dialTimeout = 30 * time.Second
	// nextAddressTimeout is for an address that is not the last: IPv6 is often routed to nowhere.
	nextAddressTimeout = 3 * time.Second
)

type routeKey struct{}

func (r *route) attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, routeKey{}, r)
}

func routeOf(ctx context.Context) *route { return ctx.Value(routeKey{}).(*route) }

// newTransport sends each request by the route that is attached to it.
func newTransport() *http.Transport {
	return &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) { return routeOf(r.Context()).upstream, nil },
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if r := routeOf(ctx); r.upstream == nil {
				return r.dialDirectly(ctx)
			}
			return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
		},
		DisableCompression: true, MaxIdleConns: 2, IdleConnTimeout: idleTimeout, TLSHandshakeTimeout: dialTimeout,
		MaxResponseHeaderBytes: 4 * maxHeader, ExpectContinueTimeout: time.Second,
	}
}

func (r *route) dial(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	switch {
	case r.upstream == nil:
		return r.dialDirectly(ctx)
	case r.upstream.Scheme == "http" || r.upstream.Scheme == "https":
		return r.dialByConnect(ctx)
	}
	socks, err := proxy.FromURL(r.upstream, proxy.Direct)
	if err != nil {
		return nil, err
	}
	return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", r.String())
}

func (r *route) dialDirectly(ctx context.Context) (conn net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	for i, addr := range r.addrs {
		var dialer net.Dialer
		if i < len(r.addrs)-1 {
			dialer.Timeout = nextAddressTimeout
		}
		if conn, err = dialer.DialContext(ctx, "tcp", netip.AddrPortFrom(addr, r.port).String()); err == nil {
			break
		}
	}
	return conn, err
}

func (r *route) dialByConnect(ctx context.Context) (net.Conn, error) {
	dial, port := new(net.Dialer).DialContext, "80"
	if r.upstream.Scheme == "https" {
		dial, port = new(tls.Dialer).DialContext, "443"
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(r.upstream.Hostname(), cmp.Or(r.upstream.Port(), port)))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := r.askToConnect(conn); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (r *route) askToConnect(upstream net.Conn) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: r.String()}, Host: r.String(), Header: http.Header{}}
	if user := r.upstream.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(upstream); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(byteReader{io.LimitReader(upstream, maxHeader)}), request) //nolint:bodyclose // the body is the tunnel
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the answer was %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return err
}

// A byteReader keeps a buffer from taking what follows a header: an SSH server speaks first.
type byteReader struct{ io.Reader }

func (r byteReader) Read(p []byte) (int, error) { return r.Reader.Read(p[:1]) }
