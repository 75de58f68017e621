package bench

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/boxgate/boxgate/tests/rig"
)

const (
	rounds   = 9
	peerHost = "peer.example.test"
)

// A contender is a proxy in front of the origin.
type contender struct {
	name, scheme, addr, host string
	pids                     []int
}

func (c contender) url(path string) string { return c.scheme + "://" + c.addr + path }

// cpuSeconds is what the proxy's processes have used, in the kernel and out of it.
func (c contender) cpuSeconds(b *testing.B) (total float64) {
	for _, pid := range c.pids {
		var used unix.Timespec
		const schedulerClock = 2 // as clock_getcpuclockid builds it
		rig.Check(b, unix.ClockGettime(int32(^pid<<3|schedulerClock), &used))
		total += time.Duration(used.Nano()).Seconds()
	}
	return total
}

// A field is one origin server that listens both in a box and on the host, so
// that boxgate and its peers have the same process behind them.
type field struct {
	b             *testing.B
	g             *rig.Gateway
	dir           string
	inBox, onHost net.Listener
	contenders    []contender
}

// newField has two contenders in one Caddy process: boxgate, and reverse_proxy.
func newField(b *testing.B, tls bool) *field {
	f := &field{b: b, g: rig.Prepare(b, rig.Options{TLS: tls}), dir: rig.TempDir(b)}
	var err error
	f.onHost, err = net.Listen("tcp", "127.0.0.1:0")
	rig.Check(b, err)
	b.Cleanup(func() { f.onHost.Close() })
	scheme, certificate := "http", ""
	if tls {
		scheme, certificate = "https", "tls cert.pem key.pem"
		f.g.TLSConfig = rig.WriteCertificate(b, f.g.Dir, f.g.IP(), "*."+rig.Domain, peerHost)
		f.g.HTTP = f.g.NewHTTPClient()
	}
	f.g.Sites = fmt.Sprintf(`%s://%s:%s {
		%s
		reverse_proxy %s {
			transport http {
				keepalive_idle_conns 1024
				keepalive_idle_conns_per_host 1024
			}
		}
	}`, scheme, peerHost, f.g.Port(), certificate, f.onHost.Addr())
	f.g.WriteCaddyfile()
	f.g.Run()
	ours, inBox := boxgate(f.g, "boxgate", 3000)
	f.inBox = inBox
	f.contenders = []contender{ours, {"reverse_proxy", scheme, f.g.Addr, peerHost + ":" + f.g.Port(), []int{f.g.PID()}}}
	return f
}

func boxgate(g *rig.Gateway, name string, port int) (contender, net.Listener) {
	box := g.NewBox(nil)
	listener := g.Listen(box, fmt.Sprint("127.0.0.1:", port))
	scheme, host, _ := strings.Cut(box.Declare(JSON{"port": port}).URL, "://")
	return contender{name, scheme, g.Addr, host, append(pidsOf(g.Instance(box).PID), g.PID())}, listener
}

func pidsOf(pid int) (pids []int) {
	for _, process := range rig.Family(pid) {
		pids = append(pids, process.PID)
	}
	return pids
}

// inherit gives a program the listeners, as its descriptors from 3 up.
func (f *field) inherit(cmd *exec.Cmd, listeners ...net.Listener) *exec.Cmd {
	for _, listener := range listeners {
		file, err := listener.(*net.TCPListener).File()
		rig.Check(f.b, err)
		f.b.Cleanup(func() { file.Close() })
		cmd.ExtraFiles = append(cmd.ExtraFiles, file)
	}
	return cmd
}

func (f *field) nginx(name, top, http string) *exec.Cmd {
	config := write(f.b, f.dir+"/"+name+".conf", fmt.Sprintf(`daemon off; %s pid %s/%s.pid; error_log stderr crit;
		events { worker_connections 4096; }
		http { access_log off; keepalive_requests 1000000000; %s }`, top, f.dir, name, http))
	return exec.Command(rig.Need(f.b, "nginx"), "-e", "stderr", "-c", config)
}

// serveFiles makes nginx the origin, with /small of 1 KiB and /large of 100 MB.
func (f *field) serveFiles(more ...net.Listener) {
	write(f.b, f.dir+"/small", strings.Repeat("x", 1024))
	write(f.b, f.dir+"/large", strings.Repeat("x", 100_000_000))
	listeners := append([]net.Listener{f.inBox, f.onHost}, more...)
	var listens, descriptors string
	for i, listener := range listeners {
		listens += fmt.Sprintf("listen %s backlog=4096; ", listener.Addr())
		descriptors += fmt.Sprint(3+i, ";")
	}
	cmd := f.inherit(f.nginx("origin", "", fmt.Sprintf("server { %s root %s; location /large { sendfile on; } }", listens, f.dir)), listeners...)
	cmd.Env = append(os.Environ(), "NGINX="+descriptors)
	daemon(f.b, cmd)
}

// addOthers enters nginx and Traefik.
func (f *field) addOthers() {
	enter := func(name, addr string, cmd *exec.Cmd) {
		c := contender{name, "http", addr, peerHost, []int{daemon(f.b, cmd)}}
		rig.Eventually(f.b, name+" answers", func() bool {
			return exec.Command(rig.Need(f.b, "curl"), "--silent", "--fail", "--noproxy", "*", c.url("/small")).Run() == nil
		})
		f.contenders = append(f.contenders, c)
	}
	addr := rig.FreeAddr(f.b)
	enter("nginx", addr, f.nginx("proxy", "master_process off;", fmt.Sprintf(`upstream origin { server %s; keepalive 1024; keepalive_requests 1000000000; }
		server { listen %s; location / { proxy_pass http://origin; proxy_http_version 1.1; proxy_set_header Connection "";
			proxy_buffering off; proxy_buffer_size 64k; proxy_buffers 4 64k; } }`, f.onHost.Addr(), addr)))

	routes := write(f.b, f.dir+"/routes.yml", fmt.Sprintf("http:\n  routers: {all: {rule: 'PathPrefix(`/`)', service: origin}}\n"+
		"  services: {origin: {loadBalancer: {servers: [{url: 'http://%s'}]}}}\n", f.onHost.Addr()))
	for _, variant := range [][]string{{"Traefik"}, {"Traefik fastProxy", "--experimental.fastProxy"}} {
		addr := rig.FreeAddr(f.b)
		enter(variant[0], addr, exec.Command(rig.Need(f.b, "traefik"), append(variant[1:], "--entryPoints.web.address="+addr,
			"--providers.file.filename="+routes, "--serversTransport.maxIdleConnsPerHost=1024",
			"--global.checkNewVersion=false", "--global.sendAnonymousUsage=false", "--log.level=FATAL")...))
	}
}

// A load drives a contender for a while. It returns the work done, and a latency in milliseconds.
type load func(contender) (work, latency float64)

// race reports each contender's median work for a second of its processor time.
func (f *field) race(unit, latencyName string, run load) {
	rates, latencies := make([][]float64, len(f.contenders)), make([][]float64, len(f.contenders))
	for round := range rounds + 1 {
		for i, c := range f.contenders {
			before := c.cpuSeconds(f.b)
			work, latency := run(c)
			if work == 0 {
				f.b.Fatal(c.name, "did no work")
			}
			if round > 0 { // the first warms up
				rates[i], latencies[i] = append(rates[i], work/(c.cpuSeconds(f.b)-before)), append(latencies[i], latency)
			}
		}
	}
	for i, c := range f.contenders {
		var ratios []float64 // within each round, since the machine's speed drifts between them
		for round, rate := range rates[i] {
			ratios = append(ratios, rates[0][round]/rate)
		}
		report(f.b, "%-24s %7.0f %s a CPU-second (%.0f to %.0f), %s %6.2f ms; boxgate is %.2f times this",
			c.name, median(rates[i]), unit, slices.Min(rates[i]), slices.Max(rates[i]), latencyName, median(latencies[i]), median(ratios))
	}
}
