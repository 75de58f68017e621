package egress

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/idna"

	"github.com/boxgate/boxgate/internal/guard"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/policies/abi"
)

const resolveTimeout = 15 * time.Second

// A route is the way to a destination that has been allowed.
type route struct {
	host     string
	port     uint16
	addrs    []netip.Addr // the only ones that may be dialled: a second look-up could give others
	upstream *url.URL     // if set, it is dialled instead
}

func (r *route) String() string { return net.JoinHostPort(r.host, strconv.Itoa(int(r.port))) }

// route judges a request's destination by name, so that a denied one is not even looked up, and then by address.
func (c *client) route(request *http.Request) (*route, error) {
	r, err := parseDestination(request)
	if err != nil {
		return nil, err
	}
	ctx, who, settings := request.Context(), guard.Subject{Team: c.box.Team(), Box: c.box.ID()}, c.settings.Load()
	req := &abi.Request{Action: abi.NetworkEgress, Host: r.host, Port: int(r.port)}
	if _, err := c.guard.Check(ctx, who, req); err != nil {
		return nil, err
	}
	if r.upstream, err = settings.Upstream(&url.URL{Scheme: cmp.Or(request.URL.Scheme, "https"), Host: r.String()}); err != nil {
		return nil, r.failure(errors.New("the gateway's upstream proxy is set wrongly"))
	}
	addrs, err := resolve(ctx, settings.Resolver, r.host)
	switch {
	case err == nil:
		r.addrs, err = c.guard.CheckAddresses(ctx, who, req, addrs, isPrivate)
		return r, err
	case r.upstream != nil: // behind a proxy, often only that can resolve outside names
		return r, nil
	}
	return nil, r.failure(err)
}

var (
	hostName = regexp.MustCompile(`^[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$`)
	// Others would read 127.1 or 0x7f000001 as an address, which would then not have been judged as one.
	endsInNumber = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
	toASCII      = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))
)

// parseDestination gives each host one spelling.
func parseDestination(request *http.Request) (*route, error) {
	const maxName = 253
	u := request.URL
	usual, known := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	port, err := strconv.ParseUint(cmp.Or(u.Port(), usual), 10, 16)
	if err != nil || port == 0 || known == (request.Method == http.MethodConnect) {
		return nil, problem.Invalid.New("Send CONNECT host:port, or a request for a whole http or https URL.", "this is the box's proxy, and the request names no destination")
	}
	if addr, err := netip.ParseAddr(u.Hostname()); err == nil && addr.Zone() == "" {
		return &route{host: addr.Unmap().String(), port: uint16(port)}, nil
	}
	name, err := toASCII.ToASCII(u.Hostname())
	if name = strings.TrimSuffix(name, "."); err != nil || len(name) > maxName || !hostName.MatchString(name) || endsInNumber.MatchString(name) {
		return nil, problem.Invalid.New("Write an address in its usual form.", "%.300q is neither a host name nor an IP address", u.Hostname())
	}
	return &route{host: name, port: uint16(port)}, nil
}

func resolve(ctx context.Context, resolver *net.Resolver, host string) ([]netip.Addr, error) {
	if strings.HasSuffix(host, ".localhost") { // RFC 6761
		host = "localhost"
	}
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	addrs, err := resolver.LookupNetIP(ctx, "ip", host)
	for i, addr := range addrs {
		addrs[i] = addr.Unmap().WithZone("")
	}
	return addrs, err
}

// failure words a failed attempt, without the addresses of the gateway's own network.
func (r *route) failure(cause error) error {
	text := cause.Error()
	if lookup, ok := errors.AsType[*net.DNSError](cause); ok {
		if text = "the look-up of its name failed"; lookup.IsNotFound {
			text = "there is no such host"
		}
	} else if op, ok := errors.AsType[*net.OpError](cause); ok {
		text = op.Err.Error()
	}
	if r.upstream != nil {
		text += " (through the gateway's upstream proxy)"
	}
	return problem.NoAnswer.New("Check the address, and try again.", "the gateway could not reach %s: %s", r, text)
}
