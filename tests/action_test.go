package tests

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestPortsAndTransfersAreJudged(t *testing.T) {
	g := start(t, withCurious(t))
	b := g.NewBox(nil)
	b.Sh("echo secret > .env")
	b.Freeze()

	g.Call("POST", "/v1/boxes", JSON{"services": []JSON{{"port": 5432}}}).WantError(403, "policy_denied", "keep web-5432 private")
	rig.Equal(t, "box of a refused creation", g.Audit("decision=deny")[0].Box, "")
	made := g.NewBox(JSON{"services": []JSON{{"port": 1}}})
	rig.Equal(t, "verdict on a creation", g.Audit("box=" + made.ID)[0].Input, "port 1 as web-1 (public)")
	b.Call("POST", "/services", JSON{"port": 5432}).WantError(403, "policy_denied", "curious.wasm")
	b.Call("POST", "/review", JSON{"what": "x", "open": "web", "port": 5432, "waitSec": 0}).WantError(403, "policy_denied")
	b.Download("sub/../.env").WantError(403, "policy_denied", "download /work/.env")
	b.Upload(".github/x", "x").WantError(403, "policy_denied", "workflows")
	rig.Equal(t, "state after the refusals", b.Look().State, "frozen")

	b.Declare(JSON{"name": "db", "port": 5432})
	b.Declare(JSON{"port": 5432, "access": "private"})
	b.Call("POST", "/services", JSON{"port": 5432, "access": "public"}).WantError(403, "policy_denied", "keep db private")
	upload := rig.Later(func() rig.Reply { return b.Upload("a.ask", noise(transferCap)) })
	rig.Equal(t, "what waits", g.Answer("approve", nil).Input, "upload /work/a.ask")
	upload().Want(200)
}

func TestRequestsToABoxAreJudged(t *testing.T) {
	g := start(t, withCurious(t))
	b := g.NewBox(nil)
	url := g.Serve(b, 3000, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Powered-By", "app")
		w.Header().Set("X-Frame-Options", "SAMEORIGIN")
		fmt.Fprint(w, r.Header["X-User"], r.Header["X-Ticket"])
	})
	reply := g.Get(url, "X-Ticket", "7", "X-User", "forged").Want(200)
	rig.Equal(t, "what the app saw", reply.Body, "[user of 7] []")
	rig.Equal(t, "what the visitor saw", [][]string{reply.Header["X-Frame-Options"], reply.Header["X-Powered-By"]}, [][]string{{"DENY"}, nil})

	b.Freeze()
	for _, path := range []string{"/admin", "/a/../admin", "//%61dmin?x", "/a/..%2fadmin"} {
		g.Get(url+path).WantError(404, "policy_denied", "not from outside")
	}
	rig.Equal(t, "location", g.Get(url+"/login?a=b").Want(302).Header.Get("Location"), "/sso?a=b")
	g.Get(url+"/ask").WantError(403, "policy_denied", "nobody attends")
	g.Get(url+"/split").WantError(403, "policy_denied", "malformed")
	g.Get(url+"/frame").WantError(403, "policy_denied", "Content-Length")
	rig.Contains(t, g.Get(url+"/admin", "Sec-Fetch-Mode", "navigate", "Accept", "text/html").Want(404).Body, "<html", "not from outside")
	rig.Equal(t, "state after the refusals", b.Look().State, "frozen")

	b.Declare(JSON{"port": 3000, "access": "private"})
	told := g.Get(url+"/tell", "Boxgate-Token", g.Token, "X-Forwarded-For", "192.0.2.1", "Cookie", "a=b").Want(403).Body
	rig.Contains(t, told, `GET web-3000:3000 by \"admin\" from 127.`, "Cookie: a=b")
	rig.Lacks(t, told, g.Token, "192.0.2.1")
}

func TestAuditModeRecordsAndDoesNotEnforce(t *testing.T) {
	g := start(t, rig.Options{Boxgate: "policy " + rig.Bin("policies/guard.wasm") + " audit\n" +
		"spawn allow ls\nspawn deny mkdir\nspawn audit default deny"})
	b := g.NewBox(nil)
	b.Sh("ls; rm -rf *")
	b.Call("POST", "/exec", JSON{"cmd": "mkdir x"}).Want(403)
	g.Call("GET", "/v1/audit?verdict=deny", nil).WantError(400, "invalid", "verdict")
	var got []string
	for _, e := range g.Audit("decision=deny&order=oldest&box=" + b.ID) {
		got = append(got, fmt.Sprint(e.Policy, "|", e.Mode, "|", e.Phase, "|", e.Input))
	}
	rig.Equal(t, "objections", got, []string{
		"rules (audit)|audit|command|rm -rf *", "guard.wasm|audit|command|rm -rf *", "rules (audit)|audit|exec|rm -rf '*'",
		"rules (audit)|audit|command|mkdir x", "rules||command|mkdir x",
	})
}

func TestAFloodPushesNothingOutOfTheAuditLog(t *testing.T) {
	g := start(t, rig.Options{Boxgate: "spawn deny rm"})
	quiet, flooding := g.NewBox(nil), g.NewBox(nil)
	quiet.Sh("ls")
	flooding.Sh("for i in $(seq 1500); do /bin/true $i; done")
	before := g.Audit("box=" + flooding.ID + "&text=true&limit=7")
	flooding.Call("POST", "/exec", JSON{"cmd": "ls && rm x"}).Want(403)
	g.Signal(syscall.SIGKILL)
	g.Run()

	spawns := 0
	for i, e := range before {
		if spawns += e.Count; i > 0 && e.Seq >= before[i-1].Seq {
			t.Errorf("entry %d follows %d", e.Seq, before[i-1].Seq)
		}
	}
	if spawns != 1501 || len(before) > 1000 { // with the command's own text
		t.Errorf("%d entries stand for %d verdicts", len(before), spawns)
	}
	denial := g.Audit("decision=deny")[0]
	denial.Seq = 0
	rig.Equal(t, "the denial", denial, rig.AuditEntry{
		Count: 1, Box: flooding.ID, Actor: "admin", Action: "processSpawn", Phase: "command", Input: "rm x", Command: "ls && rm x",
		Decision: "deny", Policy: "rules", Reason: `the rule "deny rm" applies`,
	})
	rig.Equal(t, "entries of the quiet box", len(g.Audit("box="+quiet.ID)), 2)
	rig.Equal(t, "what another team sees", g.As("admin", "others").Audit("box="+quiet.ID), nil)
}

func TestAChangedModuleTakesEffectAndABrokenOneDoesNot(t *testing.T) {
	t.Parallel()
	module := rig.TempDir(t) + "/live.wasm"
	install := func(from string) {
		content, err := os.ReadFile(from)
		rig.Check(t, err)
		writeFile(t, module, string(content))
	}
	writeFile(t, module, "not yet")
	g := rig.Prepare(t, rig.Options{Boxgate: "policy " + module})
	output, err := g.RunCaddy("run")
	if err == nil || !strings.Contains(output, "policy live.wasm") {
		t.Fatalf("a start with a broken policy: %v\n%s", err, output)
	}
	install(rig.Bin("policies/guard.wasm"))
	g.Run()
	b := g.NewBox(nil)

	// Each module denies this for its own reason, so nothing may ever get through.
	var swapped atomic.Bool
	denied := rig.Later(func() bool {
		for ; !swapped.Load(); b.Sh("test -e kept") {
			b.Sh("mkdir -p kept; x=rm; ! $x -rf /work tell")
		}
		return true
	})
	install(rig.BuildPolicy(t, "./tests/testdata/curious"))
	rig.Eventually(t, "the new module judges", func() bool { return b.Download(".env").Status == 403 })
	writeFile(t, module, "broken")
	rig.Eventually(t, "the broken module is reported", func() bool {
		return strings.Contains(g.Call("GET", "/v1/policies", nil).Body, "not a WebAssembly module")
	})
	swapped.Store(true)
	rig.Equal(t, "always denied", denied(), true)
	b.Download(".env").Want(403)
	rig.Contains(t, g.Log(), "not a WebAssembly module")
}
