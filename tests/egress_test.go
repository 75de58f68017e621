package tests

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestToolsReachTheOutside(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"npm", "ssh", "curl", "/usr/bin/pip"} {
		rig.Need(t, program)
	}
	dir := rig.TempDir(t)
	rig.WriteCertificate(t, dir, "packages.example.test")
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(dir)))
	mux.Handle("/repo/.git/", gitOverHTTP(t, dir))
	secureIP, securePort := serveOutside(t, dir, mux)
	plainIP, plainPort := serveOutside(t, "", mux)
	sshIP, sshPort := serveGitOverSSH(t, dir+"/repo")
	secure, plain := "https://packages.example.test:"+securePort, "http://"+plainIP+":"+plainPort
	publishPackages(t, dir, secure)
	dns := rig.ServeDNS(t, map[string]string{"packages.example.test": secureIP, "git.example.test": sshIP})

	g := rig.Start(t, rig.Options{
		Boxgate: fmt.Sprintf("egress_resolver %s\negress default deny\negress allow packages.example.test git.example.test:%s %s\n", dns.Addr, sshPort, plainIP) +
			"spawn deny boxd", // the helper behind ssh needs no rule, and heeds none
		Runtime: "mount " + dir + "\n" + rig.Mount(t, "node") + rig.Mount(t, "go"),
	})
	trust := JSON{"S": secure, "P": plain}
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "npm_config_cafile", "CURL_CA_BUNDLE", "PIP_CERT"} {
		trust[name] = dir + "/cert.pem"
	}
	b := g.NewBox(JSON{"env": trust, "services": []JSON{rig.App("app", 5173)}})
	g.Get(b.SceneURL).Want(200)
	const fetch = `node -e 'fetch(process.argv[1]).then(r => r.text()).then(console.log)' `
	for cmd, want := range map[string]string{
		`curl -sS $S/repo/file $P/repo/file`:                                                                                              "git\ngit\n",
		`git clone -q $S/repo/.git a; cat a/file`:                                                                                         "git\n",
		`git clone -q $P/repo/.git b; cat b/file`:                                                                                         "git\n",
		"git clone -q ssh://git@git.example.test:" + sshPort + "/repo c; cat c/file":                                                      "git\n",
		`npm install --fetch-retries 0 --no-audit --registry $S/npm/ greet >&2; node -p 'require("greet")'`:                               "npm\n",
		`/usr/bin/pip install -q --disable-pip-version-check --index-url $S/pypi --target py greet; /usr/bin/python3 py/greet.py`:         "pip\n",
		`GOPROXY=$S/go GONOSUMDB=* GOFLAGS=-modcacherw go mod download example.test/greet@v1.0.0; cat ~/go/pkg/mod/example.test/*/go.mod`: "module example.test/greet\n",
		fetch + "$S/repo/file; " + fetch + "$P/repo/file":                                                                                 "git\n\ngit\n\n",
	} {
		rig.Equal(t, cmd, b.Sh("set -e; "+cmd), want)
	}
	rig.Equal(t, "answers from the box's own app", strings.Count(b.Sh(
		"curl -sS localhost:5173 127.0.0.1:5173 $HOSTNAME:5173 app.localhost:5173; "+fetch+"http://localhost:5173"), b.ID), 5)
	rig.Equal(t, "listening ports", b.Look().Ports, []int{5173})

	for _, cmd := range []string{"curl -s https://other.example.test", fetch + "https://other.example.test", "ssh other.example.test"} {
		rig.Equal(t, cmd, wantDenied(t, b, cmd, "other.example.test:").Reason, "it is not on the list of what is allowed")
	}
	rig.Contains(t, b.Exec(JSON{"cmd": "ssh other.example.test"}).Stderr, `policy rules denied "other.example.test:22"`)
	rig.Equal(t, "a denied name was looked up", dns.WasAsked("other.example.test"), false)
}

func TestPrivateAddressesAreRefusedUnlessNamed(t *testing.T) {
	t.Parallel()
	var visits atomic.Int64
	ip, port := serveOutside(t, "", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		visits.Add(1)
		fmt.Fprint(w, r.Host, r.RequestURI, r.Header["X-Forwarded-For"], r.Header["Proxy-Connection"])
	}))
	dns := rig.ServeDNS(t, map[string]string{"inside.example.test": ip, "a.wild.test": ip})
	options := withCurious(t)
	base := options.Boxgate + "\negress_resolver " + dns.Addr + "\n"
	options.Boxgate = base + "egress allow *.wild.test 0.0.0.0/0"
	g := rig.Start(t, options)
	b := g.NewBox(nil)
	fetch := func(host string) string { return b.Sh(fmt.Sprintf("curl -sS -g 'http://%s:%s/a?b;c'", host, port)) }
	raw := func(request string) string {
		return b.Sh(fmt.Sprintf(`exec 3<>/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}; printf '%s HTTP/1.0\r\n\r\n' >&3; cat <&3`, request))
	}

	for _, host := range []string{ip, "inside.example.test", "INSIDE.example.test.", "a.wild.test", "[::ffff:" + ip + "]"} {
		rig.Contains(t, fetch(host), "loopback, private or link-local")
		rig.Contains(t, raw("CONNECT "+host+":"+port), " 403 ")
	}
	for _, request := range []string{"GET /", "CONNECT " + ip, "CONNECT 0x" + ip + ":" + port, "GET ftp://" + ip + "/"} {
		rig.Contains(t, raw(request), " 400 ")
	}
	rig.Contains(t, fetch("absent.example.test"), "no such host")
	rig.Contains(t, raw("CONNECT inside.example.test:25"), "no mail to inside.example.test")
	rig.Equal(t, "visits", visits.Load(), 0)
	b.Call("POST", "/services", JSON{"port": 61080}).WantError(400, "invalid", "proxy")

	for rules, want := range map[string]string{
		"egress allow inside.example.test":                           "inside.example.test:" + port + "/a?b;c[] []",
		"egress allow " + ip + "/24":                                 "/a?b;c",
		"egress allow inside.example.test:1":                         "private",
		"egress allow inside.example.test\negress deny " + ip + "/8": "denied",
		"egress allow " + ip + "\negress deny *.example.test":        "denied",
	} {
		g.Boxgate = base + rules
		reload(t, g)
		rig.Contains(t, fetch("inside.example.test"), want)
	}
	g.Boxgate = base + "egress allow inside.example.test\negress audit deny " + ip
	reload(t, g)
	rig.Contains(t, fetch("inside.example.test"), "/a?b;c")
	rig.Equal(t, "objections in audit mode", len(g.Audit("mode=audit")), 1)
}

func TestManyConnectionsAreOnePrompt(t *testing.T) {
	t.Parallel()
	ip, port := serveOutside(t, "", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "x") }))
	g := rig.Start(t, rig.Options{Boxgate: "egress prompt " + ip})
	b := g.NewBox(nil)
	fetch := fmt.Sprintf("curl -sS -Z --parallel-immediate 'http://%s:%s/[1-5]'", ip, port)
	output := rig.Later(func() string { return b.Sh(fetch) })
	rig.Eventually(t, "all have asked", func() (all bool) {
		asked := 0
		for _, entry := range g.Audit("decision=prompt") {
			asked += entry.Count
		}
		return asked == 5
	})
	rig.Equal(t, "approvals", len(g.Approvals()), 1)
	g.Answer("approve", JSON{"scope": "box"})
	rig.Equal(t, "answers", output(), "xxxxx")

	// A connection that is made while the gateway is away waits for it.
	work := g.DataDir() + "/boxes/" + b.ID + "/work/"
	job := b.Exec(JSON{"background": true, "cmd": fmt.Sprintf(`until [ -e go ]; do :; done; exec 3<>/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}
		printf 'GET http://%s:%s/ HTTP/1.0\r\n\r\n' >&3; : > sent; cat <&3`, ip, port)})
	g.Signal(syscall.SIGKILL)
	writeFile(t, work+"go", "")
	rig.Eventually(t, "the request is sent", func() bool { return exists(work + "sent") })
	g.Run()
	rig.Contains(t, b.Await(job.ExecID).Stdout, "200 OK")
}

func TestAnUpstreamProxyIsHonoured(t *testing.T) {
	t.Parallel()
	dir := rig.TempDir(t)
	rig.WriteCertificate(t, dir, "far.example.test")
	ip, port := serveOutside(t, dir, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "tunnelled") }))
	upstream := serveUpstreamProxy(t, ip+":"+port)
	dns := rig.ServeDNS(t, map[string]string{"inside.example.test": ip})
	for _, source := range []string{"option", "environment"} {
		g := rig.Prepare(t, rig.Options{Boxgate: "egress_resolver " + dns.Addr, Runtime: "mount " + dir})
		cmd := g.Command("run")
		if source == "option" {
			g.Boxgate += "\negress_proxy " + upstream
			g.WriteCaddyfile()
		} else {
			cmd.Env = append(cmd.Env, "HTTP_PROXY="+upstream, "HTTPS_PROXY="+upstream)
		}
		g.RunCommand(cmd)
		b := g.NewBox(JSON{"env": JSON{"CURL_CA_BUNDLE": dir + "/cert.pem"}})
		rig.Equal(t, "answers", b.Sh("curl -sS https://far.example.test http://far.example.test/a"), "tunnelledthe proxy fetched http://far.example.test/a")
		wantDenied(t, b, "curl https://inside.example.test", "inside.example.test:443")
		said := b.Exec(JSON{"cmd": "ssh blocked.example.test; env"})
		rig.Contains(t, said.Stderr, "407")
		rig.Lacks(t, said.Stdout+said.Stderr, "secret")
	}
}
