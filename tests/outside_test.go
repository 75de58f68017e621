package tests

import (
	"crypto/ed25519"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/boxgate/boxgate/tests/rig"
)

// This file plays the internet, on loopback.

// serveOutside answers on an address of its own, over TLS if dir has a certificate, and returns its IP address and port.
func serveOutside(t *testing.T, dir string, handler http.Handler) (ip, port string) {
	t.Helper()
	server := &httptest.Server{Listener: listenOutside(t), Config: &http.Server{Handler: handler, ReadHeaderTimeout: rig.Patience}}
	if dir == "" {
		server.Start()
	} else {
		certificate, err := tls.LoadX509KeyPair(dir+"/cert.pem", dir+"/key.pem")
		rig.Check(t, err)
		server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
		server.StartTLS()
	}
	t.Cleanup(func() { server.Config.Close() })
	ip, port, _ = net.SplitHostPort(server.Listener.Addr().String())
	return ip, port
}

func listenOutside(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", rig.FreeAddr(t))
	rig.Check(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

func hostShell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("bash", "-euc", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.test"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// gitOverHTTP serves the repositories in dir with git's own server.
func gitOverHTTP(t *testing.T, dir string) http.Handler {
	return &cgi.Handler{Path: rig.Need(t, "git"), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"}}
}

// serveGitOverSSH lets anyone fetch the repository at path, and returns its IP address and port.
func serveGitOverSSH(t *testing.T, path string) (ip, port string) {
	_, key, _ := ed25519.GenerateKey(nil)
	signer, err := ssh.NewSignerFromKey(key)
	rig.Check(t, err)
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(signer)
	session := func(opened ssh.NewChannel) {
		channel, requests, _ := opened.Accept()
		defer channel.Close()
		for request := range requests {
			if _ = request.Reply(request.Type == "exec", nil); request.Type == "exec" {
				pack := exec.Command("git", "upload-pack", path)
				pack.Stdout = channel
				stdin, _ := pack.StdinPipe() // Run would wait for the end of a reader
				go io.Copy(stdin, channel)   //nolint:errcheck // it ends with the channel
				_ = pack.Run()               // the clone reports a failure
				_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
				return
			}
		}
	}
	listener := listenOutside(t)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if _, channels, requests, err := ssh.NewServerConn(conn, config); err == nil {
				go ssh.DiscardRequests(requests)
				go session(<-channels)
			}
		}
	}()
	ip, port, _ = net.SplitHostPort(listener.Addr().String())
	return ip, port
}

// publishPackages puts a package for each tool in dir, as their registries at origin would serve them.
func publishPackages(t *testing.T, dir, origin string) {
	hostShell(t, dir, strings.ReplaceAll(`
		mkdir -p package npm pypi/greet greet-1.0.dist-info go/example.test/greet/@v example.test/greet@v1.0.0
		echo '{"name": "greet", "version": "1.0.0"}' > package/package.json; echo 'module.exports = "npm"' > package/index.js
		tar czf npm/greet.tgz package
		echo '{"name": "greet", "dist-tags": {"latest": "1.0.0"},
			"versions": {"1.0.0": {"name": "greet", "version": "1.0.0", "dist": {"tarball": "ORIGIN/npm/greet.tgz"}}}}' > npm/greet

		echo 'print("pip")' > greet.py; cd greet-1.0.dist-info; touch RECORD
		printf 'Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n' > METADATA; printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' > WHEEL; cd ..
		/usr/bin/python3 -m zipfile -c pypi/greet/greet-1.0-py3-none-any.whl greet.py greet-1.0.dist-info

		echo 'module example.test/greet' | tee go/example.test/greet/@v/v1.0.0.mod > example.test/greet@v1.0.0/go.mod
		echo '{"Version": "v1.0.0"}' > go/example.test/greet/@v/v1.0.0.info
		/usr/bin/python3 -c 'import zipfile; zipfile.ZipFile("go/example.test/greet/@v/v1.0.0.zip", "w").write("example.test/greet@v1.0.0/go.mod")'

		git init -q repo; echo git > repo/file; git -C repo add .; git -C repo commit -qm one`, "ORIGIN", origin))
}

// serveUpstreamProxy is a proxy that leads every name to target, and wants the password "secret".
func serveUpstreamProxy(t *testing.T, target string) string {
	ip, port := serveOutside(t, "", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header["Authorization"] = r.Header["Proxy-Authorization"]
		switch _, password, _ := r.BasicAuth(); {
		case password != "secret" || strings.HasPrefix(r.Host, "blocked."):
			w.WriteHeader(407)
		case r.Method != "CONNECT":
			fmt.Fprint(w, "the proxy fetched ", r.RequestURI)
		default:
			inside, _, _ := http.NewResponseController(w).Hijack()
			defer inside.Close()
			outside, _ := net.Dial("tcp", target)
			defer outside.Close()
			fmt.Fprint(inside, "HTTP/1.1 200 OK\r\n\r\n")
			go io.Copy(outside, inside) //nolint:errcheck // the client reports a failure
			_, _ = io.Copy(inside, outside)
		}
	}))
	return "http://user:secret@" + ip + ":" + port
}
