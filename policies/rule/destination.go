package rule

import (
	"errors"
	"net/netip"
	"strconv"
	"strings"

	"github.com/boxgate/boxgate/policies/abi"
)

// A destination is a pattern such as *.example.com, example.com:443 or 10.0.0.0/8.
type destination struct {
	name    string
	network netip.Prefix // in place of a name
	port    int          // zero for any
}

func parseDestination(text string) (pattern, error) {
	d, host := &destination{}, strings.ToLower(text)
	if i := strings.LastIndexByte(host, ':'); i >= 0 && (strings.Count(host, ":") == 1 || strings.HasSuffix(host[:i], "]")) {
		port, err := strconv.ParseUint(host[i+1:], 10, 16)
		if err != nil || port == 0 {
			return nil, errors.New(text + " is not a host with a port; write a URL as its host alone")
		}
		host, d.port = host[:i], int(port)
	}
	host = strings.Trim(host, "[]")
	if addr, err := netip.ParseAddr(host); err == nil {
		d.network = netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen())
	} else if d.network, err = netip.ParsePrefix(host); err != nil {
		d.name = strings.TrimSuffix(host, ".")
		if d.name == "" || d.name[0] == '.' || strings.Trim(d.name, "abcdefghijklmnopqrstuvwxyz0123456789-_.*") != "" {
			return nil, errors.New(text + " is not an ASCII host name, a pattern such as *.example.com, an IP address or a network")
		}
		if d.name != "*" && strings.Trim(d.name, "0123456789.*") == "" {
			return nil, errors.New(text + " is not an address; write a range as a network, such as 10.0.0.0/8")
		}
	}
	return d, nil
}

func (d *destination) match(req *abi.Request) fit {
	if d.port != 0 && d.port != req.Port {
		return no
	}
	if d.name != "" && Glob(d.name, req.Host) {
		return surely
	}
	if d.network.IsValid() {
		if addr, err := netip.ParseAddr(req.Host); err == nil && d.network.Contains(addr) {
			return surely
		}
	}
	return no
}

// widestNamed is the prefix length of fc00::/7, the largest private network.
const widestNamed = 7

// Names reports whether a rule that does not deny names the destination itself,
// or a network that it is in. A wildcard names nothing: anyone may own what it matches.
func (l *List) Names(req *abi.Request) bool {
	for _, r := range l.rules {
		d, ok := r.pattern.(*destination)
		if ok && r.decision != abi.Deny && d.match(req) == surely && (d.name == req.Host || d.network.Bits() >= widestNamed) {
			return true
		}
	}
	return false
}

// ByAddress returns the list's rules for addresses, with which to judge what a name resolves to.
func (l *List) ByAddress() *List {
	only := &List{action: l.action}
	for _, r := range l.rules {
		if d, ok := r.pattern.(*destination); ok && d.network.IsValid() {
			only.rules = append(only.rules, r)
		}
	}
	return only
}
