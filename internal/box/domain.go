package box

import (
	"fmt"
	"net/url"
	"strings"
)

// A Domain is where box URLs live: each is one label in front of the same name.
type Domain struct {
	Scheme string
	Suffix string // the name, with its leading dot
	port   string // with its colon; empty for the scheme's own
}

// ParseDomain reads a pattern such as http://*.box.localhost:8080.
func ParseDomain(pattern string) (Domain, error) {
	u, err := url.Parse(strings.ToLower(strings.TrimSuffix(pattern, "/")))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Scheme+"://"+u.Host != u.String() {
		return Domain{}, fmt.Errorf("box_url %s is not an http or https address without a path", pattern)
	}
	suffix, wild := strings.CutPrefix(u.Hostname(), "*")
	if !wild || len(suffix) < 2 || suffix[0] != '.' || strings.Contains(suffix, "*") {
		return Domain{}, fmt.Errorf("box_url %s does not have * as its first label", pattern)
	}
	d := Domain{Scheme: u.Scheme, Suffix: suffix}
	// Browsers leave a default port out of the origins that they send.
	if port := u.Port(); port != "" && port != map[string]string{"http": "80", "https": "443"}[u.Scheme] {
		d.port = ":" + port
	}
	return d, nil
}

// Origin returns the origin of a label, which is also its URL.
func (d Domain) Origin(label string) string { return d.Scheme + "://" + label + d.Suffix + d.port }

// Label returns what stands before the domain in a Host header.
func (d Domain) Label(host string) (label string, ok bool) {
	name, _, _ := strings.Cut(host, ":")
	return strings.CutSuffix(strings.ToLower(name), d.Suffix)
}
