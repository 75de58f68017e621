// Package e2b runs the unmodified E2B SDK against a real gateway.
package e2b

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// start runs the test beside the others, with a gateway whose boxes have no way out.
func start(t *testing.T, options rig.Options) *rig.Gateway {
	t.Helper()
	t.Parallel()
	options.Boxgate += "\negress default deny"
	return rig.Start(t, options)
}

// node runs a script that must succeed, with the SDK pointed at the gateway, and returns what it printed.
func node(t *testing.T, g *rig.Gateway, script string, args ...string) string {
	t.Helper()
	rig.NodeModules(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*rig.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, rig.Need(t, "node"), append([]string{filepath.Join("testdata", script)}, args...)...)
	cmd.Env = []string{
		"E2B_API_URL=" + g.URL + "/e2b", "E2B_SANDBOX_URL=" + g.URL + "/e2b", "E2B_DOMAIN=" + rig.Domain + ":" + g.Port(),
		"E2B_API_KEY=" + g.As("agent", "").Token, "ADMIN_TOKEN=" + g.Token,
	}
	if g.TLS {
		cmd.Env = append(cmd.Env, "NODE_EXTRA_CA_CERTS="+filepath.Join(g.Dir, "cert.pem"))
	}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

type outcome struct {
	OK            bool
	Output, Error string
}

func call(t *testing.T, g *rig.Gateway, args ...string) (o outcome) {
	t.Helper()
	rig.Check(t, json.Unmarshal([]byte(node(t, g, "call.mjs", args...)), &o))
	return o
}

func create(t *testing.T, g *rig.Gateway) (sandboxID string, b rig.Box) {
	t.Helper()
	sandboxID = call(t, g, "create").Output
	b.Client = g.Client
	b.ID, _, _ = strings.Cut(sandboxID, "-")
	return sandboxID, b
}

func TestSandboxes(t *testing.T) { node(t, start(t, rig.Options{}), "sandboxes.mjs") }
func TestRefusals(t *testing.T)  { node(t, start(t, rig.Options{}), "refusals.mjs") }
func TestHosts(t *testing.T)     { node(t, start(t, rig.Options{Boxgate: "e2b_ports 5173"}), "hosts.mjs") }

func TestCommands(t *testing.T) {
	node(t, start(t, rig.Options{Boxgate: "policy " + rig.Bin("policies/guard.wasm")}), "commands.mjs")
}

func TestFilesOverHTTP2AsAnOrdinaryUser(t *testing.T) {
	node(t, start(t, rig.Options{TLS: true, Unprivileged: true}), "files.mjs")
}

func TestPoliciesAndTakeovers(t *testing.T) {
	g := start(t, rig.Options{Boxgate: "spawn default deny\nspawn allow echo\nspawn allow cat\npolicy " + rig.BuildPolicy(t, "./tests/e2b/testdata/picky")})
	node(t, g, "guards.mjs")
	var denied []string
	for _, entry := range g.Audit("decision=deny") {
		rig.Equal(t, "actor", entry.Actor, "a agent")
		denied = append(denied, entry.Input)
	}
	rig.Contains(t, strings.Join(denied, "\n"), "uname -a", "/work/private")
}

func TestADeadlineOutlastsARestart(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	b.Call("PUT", "/deadline", rig.JSON{"deadlineSec": 1}).Want(200)
	g.Signal(syscall.SIGKILL)
	g.Run()
	b.AwaitState("stopped")
	rig.Contains(t, b.Look().Reason, "deadline")
}

func TestADeadlineWaitsForATakeover(t *testing.T) {
	g := start(t, rig.Options{})
	human := g.As("human", "")
	b := g.NewBox(rig.JSON{"deadlineSec": 15})
	b.With(human).Call("POST", "/takeover", nil).Want(200)
	g.NewBox(rig.JSON{"deadlineSec": 15}).AwaitState("stopped") // so the first one's has passed too
	rig.Equal(t, "state under a takeover", b.Look().State, "ready")
	var after rig.Status
	handedBack := time.Now()
	b.With(human).Call("DELETE", "/takeover", nil).Want(200).Into(&after)
	rig.Equal(t, "it has its time again", after.StopsAt.After(handedBack.Add(time.Second)), true)
	b.AwaitState("stopped")
}

func TestLogsHoldNoKeys(t *testing.T) {
	const log = "log {\noutput file access.log\n}"
	g := start(t, rig.Options{Global: "debug", API: log, Boxes: log, Boxgate: "e2b_ports 3000"})
	id, b := create(t, g)
	rig.Equal(t, "run", call(t, g, id, "run", "true"), outcome{OK: true})
	g.Fetch("GET", g.URL+"/sandboxes/"+id, nil, "X-API-KEY", g.Token).Want(404) // as with a wrong E2B_API_URL
	b.Call("DELETE", "", nil).Want(200)
	for _, port := range []string{"3000", "3001"} {
		g.Get("http://" + port + "-" + id + "." + rig.Domain + "/last").Want(410)
	}
	var access []byte
	rig.Eventually(t, "the last request is logged", func() bool {
		access, _ = os.ReadFile(filepath.Join(g.Dir, "access.log"))
		return strings.Count(string(access), "/last") >= 2
	})
	rig.Contains(t, string(access), "/e2b/v2/sandboxes/"+b.ID+"/connect", "/e2b/process.Process/Start", "3000-"+b.ID)
	rig.Lacks(t, string(access)+g.Log(), id[strings.LastIndex(id, "-")+1:], g.Token, "bgt_", "X-Access-Token")
}
