package host

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"

	"github.com/boxgate/boxgate/tests/rig"
)

// TestProductionCaddyfile changes only the file's paths, and where it listens.
func TestProductionCaddyfile(t *testing.T) {
	t.Parallel()
	g, tools := rig.Prepare(t, rig.Options{}), rig.TempDir(t)
	rig.GoBuild(t, nil, filepath.Join(tools, "bin", "app"), "./tests/rig/app")
	writeCertificates(t, g.Dir)
	write(t, filepath.Join(g.Dir, "Caddyfile"), shipped(t, "Caddyfile",
		"/run/boxgate", ".", "/etc/boxgate", ".", "/var/lib/boxgate", g.DataDir(), "/opt/boxgate", rig.Bin(""),
		"persist_config off", fmt.Sprintf("persist_config off\ndefault_bind %s\nhttps_port %s", g.IP(), g.Port()),
		"runtime local {", "runtime local {\nmount "+tools))
	g.Run()
	g.URL, g.HTTP = "https://"+apiHost, overHTTP2(g.Addr, trust(t, g.Dir))
	b := g.NewAppBox(600)

	text := strings.Repeat("compressible", 200)
	for protocol, client := range map[string]*http.Client{"HTTP/2.0": g.HTTP, "HTTP/3.0": overHTTP3(t, g.Addr, trust(t, g.Dir))} {
		t.Run(protocol, func(t *testing.T) {
			resp, err := client.Do(g.Request("GET", b.SceneURL+"/drip?times=1&text="+text, nil, "Accept-Encoding", "zstd"))
			rig.Check(t, err)
			defer resp.Body.Close()
			rig.Equal(t, "protocol", resp.Proto, protocol)
			rig.Equal(t, "encoding", resp.Header.Get("Content-Encoding"), "zstd")
			decoder, err := zstd.NewReader(resp.Body)
			rig.Check(t, err)
			defer decoder.Close()
			body, err := io.ReadAll(decoder)
			rig.Check(t, err)
			rig.Equal(t, "body", string(body), text)
		})
	}

	writeCertificates(t, g.Dir) // a renewal
	_, err := g.RunCaddy("reload", "--force")
	rig.Check(t, err)
	g.HTTP = overHTTP2(g.Addr, trust(t, g.Dir))
	rig.Contains(t, g.Get(b.SceneURL).Want(200).Header.Get("Alt-Svc"), "h3=")
	rig.Contains(t, g.Log(), "automatic HTTPS is completely disabled")
	rig.Lacks(t, g.Log(), strings.TrimPrefix(b.SceneURL, "https://"))
}

func overHTTP3(t *testing.T, addr string, config *tls.Config) *http.Client {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	rig.Check(t, err)
	server, err := net.ResolveUDPAddr("udp", addr)
	rig.Check(t, err)
	transport := &http3.Transport{
		TLSClientConfig: config,
		QUICConfig:      &quic.Config{HandshakeIdleTimeout: rig.Patience},
		Dial: func(ctx context.Context, _ string, config *tls.Config, settings *quic.Config) (*quic.Conn, error) {
			return quic.Dial(ctx, socket, server, config, settings)
		},
	}
	t.Cleanup(func() {
		transport.Close()
		socket.Close()
	})
	return &http.Client{Transport: transport}
}

// TestRequestLimits checks what the guide says of Caddy's limits on headers, and its options that lift them.
func TestRequestLimits(t *testing.T) {
	t.Parallel()
	options := regexp.MustCompile("(?s)```caddyfile\n(servers .*?)```").FindStringSubmatch(read(t, filepath.Join(rig.Root(), "docs", "deploy.md")))
	if options == nil {
		t.Fatal("the guide has no servers block")
	}
	g := rig.Start(t, rig.Options{})
	url := g.Serve(g.NewBox(nil), 3000, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("Api_key"), r.Header.Get("Trace.id"), r.Header.Get("Api-Key"))
	})
	check := func(passed string, statusOfLarge int) {
		t.Helper()
		g.HTTP.CloseIdleConnections()
		rig.Equal(t, "what the app got", g.Get(url, "api_key", "1", "trace.id", "2", "api-key", "3").Want(200).Body, passed)
		g.Get(url, "Cookie", strings.Repeat("c", 32<<10)).Want(statusOfLarge)
	}
	check("3", 431)

	g.Global = options[1]
	_, err := g.Reload()
	rig.Check(t, err)
	check("12", 200)
}
