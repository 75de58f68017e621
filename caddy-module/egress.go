package caddymodule

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"

	"golang.org/x/net/http/httpproxy"

	"github.com/boxgate/boxgate/internal/egress"
)

// noProxy is the egress_proxy that overrides the environment's with none.
const noProxy = "off"

func egressSettings(proxyURL, resolver string) (egress.Settings, error) {
	upstream, err := parseUpstream(proxyURL)
	if err != nil {
		return egress.Settings{}, err
	}
	settings := egress.Settings{Upstream: upstream.ProxyFunc(), Resolver: net.DefaultResolver}
	if resolver == "" {
		return settings, nil
	}
	server, err := parseResolver(resolver)
	settings.Resolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.String())
	}}
	return settings, err
}

func parseUpstream(proxyURL string) (*httpproxy.Config, error) {
	upstream := httpproxy.FromEnvironment()
	switch u, err := url.Parse(proxyURL); {
	case proxyURL == "":
	case proxyURL == noProxy:
		upstream = &httpproxy.Config{}
	case err != nil || u.Hostname() == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme):
		return nil, errors.New("egress_proxy is neither off nor an http, https or socks5 URL") // which may hold a password
	default:
		upstream.HTTPProxy, upstream.HTTPSProxy = proxyURL, proxyURL
	}
	return upstream, nil
}

func parseResolver(address string) (netip.AddrPort, error) {
	const dnsPort = 53
	if addr, err := netip.ParseAddr(address); err == nil {
		return netip.AddrPortFrom(addr, dnsPort), nil
	}
	server, err := netip.ParseAddrPort(address)
	if err != nil {
		err = fmt.Errorf("egress_resolver %s is not an IP address, with or without a port", address)
	}
	return server, err
}
