package edge

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/review"
)

// This file is every change that the gateway makes to what an app and its
// visitor say to each other. An app sees a visitor on its own machine, since
// that is the only kind that dev servers accept unconfigured.

// An originMap is a request's Origin, if that is one of the box's own, and what the app sees in its place.
type originMap struct{ public, local string }

func (x *exchange) mapOrigin() originMap {
	origins := x.r.Header["Origin"]
	if len(origins) != 1 {
		return originMap{}
	}
	return originMap{origins[0], x.localOrigin(origins[0])}
}

// localOrigin returns the local form of an origin of this box, and "" for any other.
func (v *visit) localOrigin(origin string) string {
	scheme, host, _ := strings.Cut(origin, "://")
	if scheme != v.domain.Scheme {
		return ""
	}
	if strings.EqualFold(host, v.r.Host) {
		return v.route.LocalOrigin
	}
	if label, ok := v.domain.Label(host); ok && origin == v.domain.Origin(label) {
		if sibling := v.route.Box.Route(label); sibling != nil && sibling.Port != 0 {
			return sibling.LocalOrigin
		}
	}
	return ""
}

// inward returns a request field's value as the app is to see it.
func (x *exchange) inward(name, value string) string {
	switch {
	case name == "Origin":
		return cmp.Or(x.origin.local, value)
	case name == "Referer" && x.route.Host != box.HostPreserve:
		origin, rest := splitOrigin(value)
		if local := x.localOrigin(origin); local != "" {
			return local + rest
		}
	}
	return value
}

// outward returns a response field's value as the visitor is to see it.
func (x *exchange) outward(name, value string) string {
	switch name {
	case "Set-Cookie":
		return x.confineCookie(value)
	case "Location", "Content-Location":
		return x.publicURL(value)
	case "Access-Control-Allow-Origin":
		if value != "" && value == x.origin.local {
			return x.origin.public
		}
	}
	return value
}

// splitOrigin cuts an absolute URL after its host, and leaves both parts as they are spelled.
func splitOrigin(link string) (origin, rest string) {
	scheme, after, ok := strings.Cut(link, "//")
	if !ok || strings.ContainsAny(scheme, "/?#") {
		return "", link
	}
	if end := strings.IndexAny(after, "/?#"); end >= 0 {
		rest = after[end:]
	}
	return link[:len(link)-len(rest)], rest
}

// publicURL maps an address on the box's loopback to the URL of that port, if it has one.
func (x *exchange) publicURL(link string) string {
	origin, rest := splitOrigin(link)
	u, err := url.Parse(origin)
	if err != nil || x.route.Host == box.HostPreserve || !isLoopback(u.Hostname()) ||
		u.Scheme != "http" && u.Scheme != "https" && u.Scheme != "" {
		return link
	}
	port, _ := strconv.Atoi(cmp.Or(u.Port(), "80"))
	if port == x.route.Port {
		return x.domain.Scheme + "://" + x.r.Host + rest
	}
	if sibling := x.route.Box.URLOfPort(port); sibling != "" {
		return sibling + rest
	}
	return link
}

func isLoopback(host string) bool {
	return slices.Contains([]string{"localhost", "127.0.0.1", "::1", "0.0.0.0", "::"}, strings.ToLower(host))
}

// confineCookie makes a cookie host-only if its Domain would reach other
// boxes, or names the localhost that the app believes it is on.
func (x *exchange) confineCookie(cookie string) string {
	parts := strings.Split(cookie, ";")
	attributes := slices.DeleteFunc(parts[1:], func(attribute string) bool {
		name, value, _ := strings.Cut(attribute, "=")
		if !strings.EqualFold(strings.TrimSpace(name), "domain") {
			return false
		}
		domain := strings.ToLower(strings.Trim(value, " \t.\""))
		// A browser would decode or fold an unusual spelling, perhaps into the box domain.
		unusual := strings.ContainsFunc(domain, func(r rune) bool { return r == '%' || r <= ' ' || r > '~' })
		return unusual || isLoopback(domain) || strings.HasSuffix(x.domain.Suffix, "."+domain)
	})
	return strings.Join(parts[:1+len(attributes)], ";")
}

// allowFraming lets the review page, and no other site, frame the product.
func (x *exchange) allowFraming(h http.Header) {
	delete(h, "X-Frame-Options")
	var policies []string
	for _, list := range h["Content-Security-Policy"] {
		for policy := range strings.SplitSeq(list, ",") {
			directives := slices.DeleteFunc(strings.Split(policy, ";"), func(directive string) bool {
				return strings.HasPrefix(strings.ToLower(strings.TrimSpace(directive)), "frame-ancestors")
			})
			if len(directives) > 0 {
				policies = append(policies, strings.TrimSpace(strings.Join(directives, ";")))
			}
		}
	}
	h["Content-Security-Policy"] = append(policies, "frame-ancestors 'self' "+x.domain.Origin(review.PageLabel))
}
