// Package host tests the files in docs/deploy, which put boxgate on a server.
package host

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

type JSON = rig.JSON

// The names in the production Caddyfile.
const (
	apiHost  = "boxgate.example.com"
	boxHosts = "*.example.net"
)

// inGuest says that this is the copy of the tests inside a virtual machine, where all is built already.
var inGuest = os.Getenv("BOXGATE_TEST_GUEST") != ""

func TestMain(m *testing.M) {
	if inGuest {
		os.Exit(m.Run())
	}
	rig.Main(m)
}

// shipped returns a file of docs/deploy. changes is old and new texts in turn.
func shipped(t *testing.T, name string, changes ...string) string {
	t.Helper()
	content := read(t, filepath.Join(rig.Root(), "docs", "deploy", name))
	for i := 0; i < len(changes); i += 2 {
		if !strings.Contains(content, changes[i]) {
			t.Fatalf("%s no longer has %q", name, changes[i])
		}
	}
	return strings.NewReplacer(changes...).Replace(content)
}

// writeCertificates makes the files that the Caddyfile expects in /etc/boxgate.
func writeCertificates(t *testing.T, dir string) {
	t.Helper()
	for site, host := range map[string]string{"api": apiHost, "boxes": boxHosts} {
		rig.Check(t, os.MkdirAll(filepath.Join(dir, site), 0o755))
		rig.WriteCertificate(t, filepath.Join(dir, site), host)
	}
}

// trust returns a configuration that accepts the certificates in dir.
func trust(t *testing.T, dir string) *tls.Config {
	t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(read(t, dir+"/api/cert.pem") + "\n" + read(t, dir+"/boxes/cert.pem")))
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS13}
}

// overHTTP2 returns a client that reaches addr whatever the host.
func overHTTP2(addr string, config *tls.Config) *http.Client {
	return &http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, addr)
		},
		TLSClientConfig:   config,
		ForceAttemptHTTP2: true,
		DisableKeepAlives: true, // gateways come and go
	}}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	rig.Check(t, err)
	return strings.TrimSpace(string(content))
}

func write(t *testing.T, path, content string) {
	t.Helper()
	rig.Check(t, os.WriteFile(path, []byte(content+"\n"), 0o644))
}
