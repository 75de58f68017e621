package rig

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Domain is the box domain. It is not under localhost, which dev servers trust.
const Domain = "box.example.test"

// ordinaryUser runs a gateway that must not be root.
const ordinaryUser = 54321

// Options say how a gateway differs from the usual one.
type Options struct {
	Boxgate string // lines for the boxgate block
	Runtime string // lines for its runtime block
	Global  string // lines for the global options
	API     string // lines for the API's site
	Boxes   string // lines for the boxes' site
	Sites   string // further sites
	Domain  string // the box domain, if not the usual one
	TLS     bool
	// Unprivileged runs the gateway as an ordinary user, also when the tests run as root.
	Unprivileged bool
	// Caddy is the executable. Default: the built one, with boxd beside it.
	Caddy string
}

// A Gateway is a running caddy with the boxgate module. Its methods act as its admin.
type Gateway struct {
	Client
	Options
	Dir       string      // where it runs: its Caddyfile, its log and its data
	Addr      string      // the IP address and port that it listens on
	TLSConfig *tls.Config // trusts its certificate

	process *exec.Cmd
	shared  string // a directory that its boxes see
}

// Start runs a gateway until the test ends, and then stops its boxes.
func Start(t testing.TB, options Options) *Gateway {
	t.Helper()
	g := Prepare(t, options)
	g.Run()
	return g
}

// Prepare writes a gateway's files, and does not run it.
func Prepare(t testing.TB, options Options) *Gateway {
	t.Helper()
	g := &Gateway{Options: options, Dir: TempDir(t), Addr: FreeAddr(t), shared: TempDir(t)}
	g.Caddy, g.Domain = cmp.Or(g.Caddy, Bin("caddy")), cmp.Or(g.Domain, Domain)
	g.T, g.URL = t, g.scheme()+"://"+g.Addr
	if g.TLS {
		g.TLSConfig = WriteCertificate(t, g.Dir, g.IP(), "*."+g.Domain)
	}
	if g.credential() != nil {
		Check(t, os.Chown(g.Dir, ordinaryUser, ordinaryUser))
	}
	g.HTTP = g.NewHTTPClient()
	g.WriteCaddyfile()
	t.Cleanup(g.cleanUp)
	return g
}

// FreeAddr returns a port on a loopback address that nothing else uses, so no other test can take it first.
func FreeAddr(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", fmt.Sprintf("127.%d.%d.%d:0", 1+rand.N(250), rand.N(256), 1+rand.N(250)))
	Check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// IP returns the address that the gateway listens on.
func (g *Gateway) IP() string { return g.Addr[:strings.LastIndex(g.Addr, ":")] }

// Port returns the port that the gateway listens on.
func (g *Gateway) Port() string { return g.Addr[strings.LastIndex(g.Addr, ":")+1:] }

// DataDir returns the gateway's data directory.
func (g *Gateway) DataDir() string { return filepath.Join(g.Dir, "data") }

// PID returns the id of the gateway's process.
func (g *Gateway) PID() int { return g.process.Process.Pid }

func (g *Gateway) scheme() string {
	if g.TLS {
		return "https"
	}
	return "http"
}

// NewHTTPClient returns a client that reaches the gateway whatever the host, and follows no redirect.
func (g *Gateway) NewHTTPClient() *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, network, g.Addr)
			},
			TLSClientConfig:       g.TLSConfig.Clone(),
			DisableCompression:    true,
			MaxIdleConnsPerHost:   256,
			ExpectContinueTimeout: Patience,
			ResponseHeaderTimeout: 2 * Patience,
		},
	}
}

// WriteCaddyfile writes the configuration that g.Options now describe.
func (g *Gateway) WriteCaddyfile() {
	g.T.Helper()
	var certificate string
	if g.TLS {
		certificate = "tls cert.pem key.pem"
	}
	// A browser in a box looks names up of its own accord, and none may leave this machine.
	var resolver string
	if !strings.Contains(g.Boxgate, "egress_resolver") {
		resolver = "egress_resolver " + ServeDNS(g.T, nil).Addr
	}
	boxURL := fmt.Sprintf("%s://*.%s:%s", g.scheme(), g.Domain, g.Port())
	lines := []string{
		"{", "admin unix/admin.sock", "default_bind " + g.IP(), "persist_config off",
		"auto_https off", "skip_install_trust", "storage file_system storage", g.Global,
		"boxgate {", "data_dir data", "api_url " + g.URL, "box_url " + boxURL, resolver, g.Boxgate,
		"runtime local {", "mount " + filepath.Join(built, "tools"), "mount " + g.shared, g.Runtime, "}", "}", "}",
		g.URL + " {", certificate, g.API, "boxgate_api", "}",
		boxURL + " {", certificate, g.Boxes, "boxgate_boxes", "}",
		g.Sites,
	}
	Check(g.T, os.WriteFile(filepath.Join(g.Dir, "Caddyfile"), []byte(strings.Join(lines, "\n")+"\n"), 0o644))
}

func (g *Gateway) credential() *syscall.Credential {
	if g.Unprivileged && os.Geteuid() == 0 {
		return &syscall.Credential{Uid: ordinaryUser, Gid: ordinaryUser}
	}
	return nil
}

// Command returns a caddy command that runs as the gateway's user, in its directory.
func (g *Gateway) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(g.Caddy, args...)
	cmd.Dir = g.Dir
	cmd.Env = []string{"HOME=" + g.Dir, "PATH=" + os.Getenv("PATH"), "GATEWAY_SECRET=not-for-boxes"}
	if g.credential() == nil {
		cmd.Env = append(cmd.Env, "XDG_CACHE_HOME="+filepath.Join(built, "cache")) // compile each policy once
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: g.credential()}
	return cmd
}

// RunCaddy runs a caddy command to its end, and returns what it printed.
func (g *Gateway) RunCaddy(args ...string) (string, error) {
	cmd := g.Command(args...)
	defer time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() }).Stop() // a gateway that should have refused to run
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// Run starts the gateway's process, and waits until it answers.
func (g *Gateway) Run() {
	g.T.Helper()
	g.RunCommand(g.Command("run"))
}

// RunCommand is Run for a command that the test has changed.
func (g *Gateway) RunCommand(cmd *exec.Cmd) {
	g.T.Helper()
	log, err := os.OpenFile(filepath.Join(g.Dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	Check(g.T, err)
	defer log.Close()
	starts := strings.Count(g.Log(), "serving initial configuration")
	cmd.Stdout, cmd.Stderr = log, log
	Check(g.T, cmd.Start())
	g.process = cmd
	Eventually(g.T, "the gateway has started", func() bool {
		if !Alive(g.PID()) {
			g.T.Fatal("the gateway ended as it started")
		}
		return strings.Count(g.Log(), "serving initial configuration") > starts
	})
	if token, err := os.ReadFile(filepath.Join(g.DataDir(), "admin.token")); err == nil {
		g.Token = strings.TrimSpace(string(token))
	}
}

// Reload has the running gateway load the configuration that g.Options now describe.
func (g *Gateway) Reload() (string, error) {
	g.WriteCaddyfile()
	output, err := g.RunCaddy("reload", "--force", "--address", "unix/admin.sock")
	// Caddy replies before its old server has stopped, which drops a request that it is just reading.
	Eventually(g.T, "the old server has stopped listening", func() bool { return listeners(g.Addr) < 2 })
	g.HTTP.CloseIdleConnections()
	return output, err
}

// Signal sends the gateway a signal that ends it, and waits for that.
func (g *Gateway) Signal(signal syscall.Signal) {
	g.T.Helper()
	Check(g.T, g.process.Process.Signal(signal))
	Eventually(g.T, "the gateway has exited", func() bool { return !Alive(g.PID()) })
	if err := g.process.Wait(); err != nil && signal != syscall.SIGKILL {
		g.T.Errorf("the gateway's exit: %v", err)
	}
	g.process = nil
	g.HTTP.CloseIdleConnections()
}

// Log returns all that the gateway has printed.
func (g *Gateway) Log() string {
	log, _ := os.ReadFile(filepath.Join(g.Dir, "log"))
	return string(log)
}

func (g *Gateway) cleanUp() {
	if g.process != nil {
		_ = g.process.Process.Kill() // it may have ended by itself
		_ = g.process.Wait()
	}
	if boxes, _ := os.ReadDir(filepath.Join(g.DataDir(), "boxes")); len(boxes) > 0 {
		if output, err := g.RunCaddy("boxgate", "stop-all", "--data-dir", "data"); err != nil {
			g.T.Errorf("stop-all: %v\n%s", err, output)
		}
	}
	log := g.Log()
	Lacks(g.T, log, "panic serving", "\npanic: ", "\nfatal error: ", "DATA RACE")
	if g.T.Failed() {
		g.T.Logf("the gateway's log ends:\n%s", log[max(0, len(log)-4000):])
	}
}
