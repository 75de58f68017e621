package tests

import (
	"bytes"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func hostOf(link string) string {
	u, _ := url.Parse(link)
	return u.Host
}

// keyOf returns the secret in a box URL.
func keyOf(link string) string { return regexp.MustCompile(`[a-z2-7]{26}`).FindString(link) }

func TestServicesGetURLs(t *testing.T) {
	g := start(t, rig.Options{})
	longest := strings.Repeat("n", 23)
	b := g.NewBox(JSON{"services": []JSON{
		{"name": "db", "port": 5432, "cmd": "exec app serve 127.0.0.1:$PORT"},
		{"name": longest, "port": 4000, "web": true, "cmd": "exec app serve 0.0.0.0:4000"},
		{"name": "my-api", "port": 4001, "web": true, "cmd": "exec app serve [::1]:4001"},
	}})
	rig.Equal(t, "a URL for what is not web", b.Services[0].URL, "")
	label, _, _ := strings.Cut(hostOf(b.Services[1].URL), ".")
	rig.Equal(t, "label", label, longest+"-"+b.ID+"-"+keyOf(b.Services[1].URL))
	rig.Equal(t, "length of the label", len(label), 63)

	first, second := g.Get(b.Services[1].URL).Want(200).Body, g.Get(b.Services[2].URL).Want(200).Body
	rig.Equal(t, "the same process on two ports", first == second, false)
	rig.Equal(t, "the scene", g.Get(b.SceneURL).Body, first)
	rig.Equal(t, "in capitals", g.Get("http://"+strings.ToUpper(hostOf(b.SceneURL))).Body, first)
	rig.Equal(t, "the URL in a command", b.Sh("echo $BOXGATE_URL_MY_API"), b.Services[2].URL+"\n")

	marked := b.Declare(JSON{"port": 5432})
	rig.Equal(t, "name", marked.Name, "db")
	g.Get(marked.URL).Want(200)
	made := b.Declare(JSON{"port": 3000})
	rig.Equal(t, "name", made.Name, "web-3000")
	rig.Equal(t, "asked again", b.Declare(JSON{"port": 3000}), made)
	rig.Equal(t, "a service that was not changed", g.Get(b.Services[2].URL).Body, second)
	rig.Equal(t, "listening ports", b.Look().Ports, []int{4000, 4001, 5432})
}

func TestWrongKeyIsNotFoundAndWakesNothing(t *testing.T) {
	g := start(t, rig.Options{})
	b, other := g.NewAppBox(0), g.NewAppBox(0)
	b.Freeze()
	link := b.Services[0].URL
	var answers []string
	for _, key := range []string{strings.Repeat("a", 26), keyOf(b.SceneURL), keyOf(other.Services[0].URL), keyOf(link)[:25], ""} {
		answers = append(answers, g.Get(strings.Replace(link, keyOf(link), key, 1)).WantError(404, "not_found").Body)
		rig.Equal(t, "answer", answers[len(answers)-1], answers[0])
	}
	rig.Equal(t, "state", b.Look().State, "frozen")
	g.Get(g.NewBox(nil).SceneURL).WantError(404, "not_found", "no web service")
}

func TestServiceIsRestartedAndReplaced(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewAppBox(0)
	first := g.Get(b.SceneURL).Body
	g.Get(b.SceneURL+"/exit").WantError(502, "no_answer")
	if g.Get(b.SceneURL).Want(200).Body == first {
		t.Error("the same process answers")
	}

	changed := b.Declare(JSON{"name": "app", "port": 5173, "cmd": "echo starting; app serve 127.0.0.1:5173; true"})
	rig.Equal(t, "URL", changed.URL, b.Services[0].URL)
	g.Get(changed.URL).Want(200)
	rig.Contains(t, b.Call("GET", "/exec/"+changed.ExecID, nil).Want(200).Body, "starting")

	b.Call("DELETE", "/services/app", nil).Want(200)
	rig.Eventually(t, "the port is free", func() bool { return len(b.Look().Ports) == 0 })
}

// oldBoxd returns a caddy beside a boxd that is the real one less its capabilities for ports.
func oldBoxd(t *testing.T) string {
	caddy, source := loneCaddy(t), filepath.Join(rig.Root(), "internal/boxd/init_linux.go")
	dir := filepath.Dir(caddy)
	code, err := os.ReadFile(source)
	rig.Check(t, err)
	rig.Check(t, os.WriteFile(dir+"/init.go", bytes.Replace(code, []byte("wire.CanExposePorts, wire.CanPassSockets, "), nil, 1), 0o644))
	overlay, err := json.Marshal(JSON{"Replace": JSON{source: dir + "/init.go"}})
	rig.Check(t, err)
	rig.Check(t, os.WriteFile(dir+"/overlay.json", overlay, 0o644))
	rig.GoBuild(t, nil, dir+"/boxd", "-overlay", dir+"/overlay.json", "./cmd/boxd")
	return caddy
}

func TestBoxThatCannotExposeAPort(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ caddy, expose string }{
		"declared":    {"", "declared"},
		"an old boxd": {oldBoxd(t), "any"},
	} {
		t.Run(name, func(t *testing.T) {
			g := start(t, rig.Options{Caddy: c.caddy})
			b := g.NewBox(JSON{"expose": c.expose, "services": []JSON{rig.App("app", 5173), {"name": "db", "port": 5432}}})
			for _, request := range []JSON{{"port": 3000}, {"port": 5432}, {"name": "app", "port": 5432}} {
				b.Call("POST", "/services", request).WantError(409, "cannot_expose_port", `"web": true`)
			}
			rig.Equal(t, "services", b.Look().Services, b.Services)
			b.Declare(JSON{"name": "cache", "port": 6379})

			link := b.Declare(JSON{"port": 5173}).URL
			g.Get(link).Want(200)
			g.Open(link + "/ws").Echo(strings.Repeat("large ", 100_000))
		})
	}
}

func TestServiceThatCannotRunSaysWhy(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(JSON{"services": []JSON{{"port": 3000, "cmd": "pyhton app.py"}, {"port": 3001, "cmd": "exec app serve :3001", "cwd": "later"}}})
	for i, c := range []struct{ code, output string }{{"127", "command not found"}, {"126", "/work/later is not a directory"}} {
		g.Get(b.Services[i].URL).WantError(502, "service_failing", b.Services[i].ExecID, c.code)
		rig.Eventually(t, "a run's output is there", func() bool {
			return strings.Contains(b.Call("GET", "/exec/"+b.Services[i].ExecID, nil).Want(200).Body, c.output)
		})
	}
	b.Sh("mkdir later")
	rig.Eventually(t, "the service has recovered", func() bool { return g.Get(b.Services[1].URL).Status == 200 })
}

func TestLargestServicesAndEnvironmentFit(t *testing.T) {
	g := start(t, rig.Options{})
	escaped := strings.Repeat("<", 128_000) // each takes six bytes in JSON
	b := g.NewBox(JSON{"env": JSON{"A": escaped}})
	for port := 1; port <= 4; port++ {
		b.Declare(JSON{"port": port, "cmd": "sleep 600 #" + escaped})
	}
	b.Call("POST", "/services", JSON{"port": 5, "cmd": "sleep 600 #" + escaped}).WantError(400, "invalid", "together")
	endProcesses(t, g, b)
	b.AwaitState("frozen")
	b.Sh("true")
}
