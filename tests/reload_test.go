package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func reload(t *testing.T, g *rig.Gateway) {
	t.Helper()
	if output, err := g.Reload(); err != nil {
		t.Fatalf("reload: %v\n%s", err, output)
	}
}

func TestReloadDropsNothing(t *testing.T) {
	g := start(t, withGuard())
	b := g.NewAppBox(0)
	socket := g.Open(b.SceneURL + "/ws")
	round := b.OpenReview("Look", 5173)
	command, answer := make(chan rig.Reply), make(chan rig.Round)
	go func() {
		command <- b.Call("POST", "/exec", JSON{"cmd": "touch begun; until test -e go; do sleep 0.05; done; echo ended"})
	}()
	go func() {
		latest := round
		for latest.Outcome == "timed_out" {
			latest = b.Resume(round.ReviewID, 25)
		}
		answer <- latest
	}()
	rig.Eventually(t, "the command runs", func() bool { return b.Succeeds("test -e begun") })

	good := g.Boxgate
	for i := range 10 {
		if g.Boxgate = good; i == 4 {
			g.Boxgate = "policy Caddyfile" // which is no Wasm module
		}
		output, err := g.Reload()
		rig.Equal(t, "reload was refused: "+output, err != nil, i == 4)
		socket.Echo("still here")
	}

	b.Sh("touch go")
	rig.Contains(t, (<-command).Want(200).Body, "ended")
	g.Fetch("POST", round.ShareURL+"/done", nil).Want(200)
	rig.Equal(t, "outcome", (<-answer).Outcome, "done")
	b.Call("POST", "/exec", JSON{"cmd": "git push -f"}).WantError(403, "policy_denied")
	rig.Lacks(t, g.Log(), "directory lock", "another gateway")
}

func TestSettingsChangeOnlyWithAnAcceptedConfiguration(t *testing.T) {
	g := start(t, rig.Options{Boxgate: "transfer_cap 1KiB"})
	b, file := g.NewBox(nil), strings.Repeat("x", 2000)
	b.Upload("f", file).WantError(413, "transfer_too_large", "1024")

	// This one fails late, as its servers start, and Caddy starts apps in any order.
	g.Boxgate, g.Sites = "transfer_cap 1MiB", "http://:1 {\nbind unix/missing/socket\n}"
	for range 6 {
		if _, err := g.Reload(); err == nil {
			t.Fatal("a configuration that cannot listen was accepted")
		}
		b.Upload("f", file).Want(413)
	}

	g.Sites = ""
	reload(t, g)
	g.HTTP.CloseIdleConnections()
	b.Upload("f", file).Want(200)
}

func TestValidateWorksBesideARunningGateway(t *testing.T) {
	g := start(t, withGuard())
	b := g.NewBox(nil)
	if output, err := g.RunCaddy("validate"); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	rig.Equal(t, "state", b.Look().State, "ready")
	b.Sh("true")
}

func TestShippedCaddyfileIsValidAndPrivate(t *testing.T) {
	t.Parallel()
	g := rig.Prepare(t, rig.Options{})
	shipped, err := os.ReadFile(filepath.Join(rig.Root(), "Caddyfile"))
	rig.Check(t, err)
	rig.Check(t, os.WriteFile(g.Dir+"/Caddyfile", shipped, 0o644))
	rig.Check(t, os.Symlink(rig.Bin(""), g.Dir+"/bin"))

	output, err := g.RunCaddy("adapt", "--validate")
	rig.Check(t, err)
	rig.Contains(t, output, `"admin":{"listen":"unix/.admin.sock"`, `"listen":["127.0.0.1:8080"]`)
	rig.Equal(t, "listeners", strings.Count(output, `"listen"`), 2)
	rig.Lacks(t, output, "not formatted")
	if _, err := os.Stat(g.Dir + "/.data"); err == nil {
		t.Error("validating made the data directory")
	}
}

func TestJSONFormRuns(t *testing.T) {
	t.Parallel()
	g := rig.Prepare(t, withGuard())
	config, err := g.Command("adapt").Output()
	rig.Check(t, err)
	rig.Check(t, os.WriteFile(g.Dir+"/caddy.json", config, 0o644))
	g.RunCommand(g.Command("run", "--config", "caddy.json"))
	g.NewAppBox(0).Call("POST", "/exec", JSON{"cmd": "npm publish"}).WantError(403, "policy_denied")
}

func TestHandlersWorkBesideOtherDirectives(t *testing.T) {
	g := start(t, rig.Options{API: "respond /hello world\nheader X-Site api\nencode gzip", Boxes: "header X-Site boxes"})
	rig.Equal(t, "another directive's answer", g.Get(g.URL+"/hello").Want(200).Body, "world")
	rig.Equal(t, "header", g.Get(g.URL+"/health").Want(200).Header.Get("X-Site"), "api")
	g.Get(g.URL+"/nothing").WantError(404, "not_found")
	rig.Equal(t, "header", g.Get(g.NewAppBox(0).SceneURL).Header.Get("X-Site"), "boxes")
}

func TestValidateFindsMistakesThatSpanLines(t *testing.T) {
	t.Parallel()
	g := rig.Prepare(t, rig.Options{})
	good, err := os.ReadFile(g.Dir + "/Caddyfile")
	rig.Check(t, err)
	for says, change := range map[string][2]string{
		"no site matches box_url": {"box_url http://*.", "box_url http://*.other."},
		"lies under box_url":      {"api_url " + g.URL, "api_url http://api." + rig.Domain},
		"boxes must not see":      {"runtime local {", "runtime local {\nmount " + g.Dir},
	} {
		rig.Check(t, os.WriteFile(g.Dir+"/Caddyfile", []byte(strings.Replace(string(good), change[0], change[1], 1)), 0o644))
		output, err := g.RunCaddy("validate")
		rig.Contains(t, output, says)
		rig.Equal(t, "refused", err != nil, true)
	}
}
