//go:build full

package browser

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

// A webKit is a narrow window of WebKit, driven by WebDriver.
type webKit struct{ session rig.Client }

// startWebKit starts a browser that can reach a gateway with TLS, and nothing else.
func startWebKit(t *testing.T, g *rig.Gateway) webKit {
	t.Helper()
	litter := rig.TempDir(t)
	address := rig.FreeAddr(t)
	host, port, _ := net.SplitHostPort(address)
	tunnel := tunnelTo(t, g)
	driver := exec.Command(rig.Need(t, "WebKitWebDriver"), "--host="+host, "--port="+port)
	driver.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + litter, "TMPDIR=" + litter, "DISPLAY=" + startDisplay(t),
		"DBUS_SESSION_BUS_ADDRESS=disabled:", "http_proxy=" + tunnel, "https_proxy=" + tunnel,
		"no_proxy=127.0.0.1"} // where the driver finds the browser
	runUntilTheEnd(t, driver)
	rig.Eventually(t, "the driver listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})

	session := rig.Client{T: t, URL: "http://" + address, HTTP: &http.Client{Transport: new(http.Transport), Timeout: rig.Patience}}
	var made struct{ Value struct{ SessionID string } }
	session.Fetch("POST", session.URL+"/session", JSON{"capabilities": JSON{"alwaysMatch": JSON{"acceptInsecureCerts": true}}}).Want(200).Into(&made)
	session.URL += "/session/" + made.Value.SessionID
	browser := webKit{session}
	browser.call("/window/rect", JSON{"width": 450, "height": 800})
	return browser
}

func startDisplay(t *testing.T) string {
	t.Helper()
	server := exec.Command(rig.Need(t, "Xtigervnc"), "-displayfd", "1", "-rfbport", "-1", "-nolisten", "tcp", "-geometry", "1024x900")
	output, err := server.StdoutPipe()
	rig.Check(t, err)
	runUntilTheEnd(t, server)
	number, err := bufio.NewReader(output).ReadString('\n')
	rig.Check(t, err)
	return ":" + strings.TrimSpace(number)
}

func runUntilTheEnd(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	rig.Check(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) // with its children
		_ = cmd.Wait()
	})
}

// tunnelTo returns the URL of a proxy that leads every host to the gateway, as WebKit has no rules for names.
func tunnelTo(t *testing.T, g *rig.Gateway) string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		browser, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer browser.Close()
		gateway, err := net.Dial("tcp", g.Addr)
		if err != nil {
			return
		}
		defer gateway.Close()
		fmt.Fprint(browser, "HTTP/1.1 200 OK\r\n\r\n")
		go io.Copy(gateway, browser) //nolint:errcheck // it ends with the connection
		_, _ = io.Copy(browser, gateway)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func (w webKit) call(command string, params JSON) {
	w.session.T.Helper()
	w.session.Fetch("POST", w.session.URL+command, params).Want(200)
}

// await returns the value of an expression, or of its promise, once that is neither false nor null.
func (w webKit) await(expression string) any {
	w.session.T.Helper()
	var result struct{ Value any }
	rig.Eventually(w.session.T, expression, func() bool {
		reply := w.session.Fetch("POST", w.session.URL+"/execute/sync", JSON{"script": "return " + expression, "args": []any{}})
		reply.Into(&result)
		return reply.Status == 200 && result.Value != nil && result.Value != false // it fails between two pages
	})
	return result.Value
}

func (w webKit) awaitText(text string) {
	w.session.T.Helper()
	w.await(showsText(text))
}

// elementKey is WebDriver's name for an element's id.
const elementKey = "element-6066-11e4-a52e-4f735466cecf"

// find waits for an element that can be used. A file input can, although it is hidden.
func (w webKit) find(selector string) JSON {
	w.session.T.Helper()
	return w.await(fmt.Sprintf(`[...document.querySelectorAll(%q)].find((e) => !e.disabled && (e.type === "file" || e.checkVisibility()))`, selector)).(JSON)
}

func (w webKit) click(selector string) {
	w.session.T.Helper()
	w.call(fmt.Sprint("/element/", w.find(selector)[elementKey], "/click"), JSON{})
}

func (w webKit) typeInto(selector, text string) {
	w.session.T.Helper()
	w.call(fmt.Sprint("/element/", w.find(selector)[elementKey], "/value"), JSON{"text": text})
}

// dragAcross drags the mouse through an element's middle.
func (w webKit) dragAcross(selector string) {
	w.session.T.Helper()
	element := w.find(selector)
	w.call("/actions", JSON{"actions": []JSON{{"type": "pointer", "id": "mouse", "actions": []JSON{
		{"type": "pointerMove", "origin": element, "x": -50, "y": 0},
		{"type": "pointerDown", "button": 0},
		{"type": "pointerMove", "origin": element, "x": 50, "y": 0},
		{"type": "pointerUp", "button": 0},
	}}}})
}
