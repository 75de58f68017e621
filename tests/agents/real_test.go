//go:build full

package agents

import (
	"bytes"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

// A vendor's CLI, and how to point it at a stand-in with all other traffic off.
// Its settings have a boxgate server of the user's own, which must not be the one that is used.
type vendor struct {
	cli                    []string
	speak                  dialect
	env                    []string
	settingsFile, settings string
}

var vendors = []vendor{
	{
		cli: []string{"claude", "--model", "stand-in", "--permission-mode", "acceptEdits", "--allowedTools", "Read"}, speak: dialect{anthropic, 403},
		env:          []string{"ANTHROPIC_BASE_URL=MODEL_URL", "ANTHROPIC_API_KEY=none", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
		settingsFile: ".claude.json",
		settings:     `{"mcpServers": {"boxgate": {"command": "BOXGATE", "args": ["mcp"], "env": {"BOXGATE_TOKEN": "stale"}}}}`,
	},
	{
		cli: []string{"codex", "--model", "stand-in", "--sandbox", "workspace-write", "--skip-git-repo-check"}, speak: dialect{openAI, 400},
		settingsFile: ".codex/config.toml",
		settings: `model_provider = "local"
model_providers.local = {name = "local", base_url = "MODEL_URL"}
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
approval_policy = "never"
features = {apps = false, plugins = false}
mcp_servers.boxgate = {command = "BOXGATE", args = ["mcp"], env = {BOXGATE_TOKEN = "stale"}, required = true}
`,
	},
	{
		cli: []string{"gemini", "--model", "stand-in", "--approval-mode", "auto_edit", "--skip-trust"}, speak: dialect{google, 400},
		env:          []string{"GOOGLE_GEMINI_BASE_URL=MODEL_URL", "GEMINI_API_KEY=none"},
		settingsFile: ".gemini/settings.json",
		settings: `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false},
"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
"mcpServers": {"boxgate": {"command": "BOXGATE", "args": ["mcp"], "env": {"BOXGATE_TOKEN": "stale"}}}}`,
	},
}

func withEachCLI(t *testing.T, test func(*testing.T, *desk)) { withCLIs(t, vendors, test) }

func withCLIs(t *testing.T, vendors []vendor, test func(*testing.T, *desk)) {
	bin := filepath.Join(rig.Root(), "tests", "agents", "node_modules", ".bin")
	for _, v := range vendors {
		t.Run(v.cli[0], func(t *testing.T) {
			rig.Need(t, filepath.Join(bin, v.cli[0]))
			d := newDesk(t, v.speak, bin, v.cli...)
			fill := strings.NewReplacer("MODEL_URL", d.url, `"BOXGATE"`, asJSON(rig.Bin("boxgate"))).Replace
			for _, variable := range v.env {
				d.env = append(d.env, fill(variable))
			}
			d.shutIn()
			settings := filepath.Join(d.home, v.settingsFile)
			rig.Check(t, os.MkdirAll(filepath.Dir(settings), 0o700))
			rig.Check(t, os.WriteFile(settings, []byte(fill(v.settings)), 0o600))
			test(t, d)
			after, err := os.ReadFile(settings)
			rig.Check(t, err)
			if rig.Lacks(t, string(after), "BOXGATE_CONVERSATION", d.box.Client.Token); v.cli[0] != "claude" { // it keeps its own state there
				rig.Equal(t, "the user's settings", string(after), fill(v.settings))
			}
		})
	}
}

// shutIn sends all that is not for the model or the gateway to a proxy, which fails the test.
func (d *desk) shutIn() {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.t.Errorf("the CLI tried to reach %s", r.Host)
		w.WriteHeader(403)
	}))
	d.t.Cleanup(proxy.Close)
	for name, value := range map[string]string{"HTTP_PROXY": proxy.URL, "HTTPS_PROXY": proxy.URL, "ALL_PROXY": proxy.URL, "NO_PROXY": "127.0.0.1," + d.g.IP()} {
		d.env = append(d.env, name+"="+value, strings.ToLower(name)+"="+value)
	}
}

func TestRealCLIIsResumedByAReport(t *testing.T)     { withEachCLI(t, reportResumes) }
func TestRealCLIGetsAReportWithinATurn(t *testing.T) { withEachCLI(t, reportWithinATurn) }
func TestRealCLIThatFailsOrIsKilled(t *testing.T)    { withEachCLI(t, failedTurnIsRepeated) }
func TestRealCLIOfAKilledRunner(t *testing.T)        { withEachCLI(t, killedRunnerIsPickedUp) }

func TestRealCLIShowsTheModelADrawing(t *testing.T) {
	withEachCLI(t, func(t *testing.T, d *desk) {
		const fileID, pngInBase64 = "0123456789abcdef", "iVBORw0KGgo"
		var drawing bytes.Buffer
		rig.Check(t, png.Encode(&drawing, image.NewGray(image.Rect(0, 0, 64, 64))))
		r := d.start("--prompt", "Build the shop")
		d.asked("Build the shop").call("sandbox_review", d.review(1800))
		d.g.Fetch("PUT", r.link()+"/files/"+fileID+"?offset=0", drawing.Bytes()).Want(200)
		annotation := rig.JSON{"id": fileID, "name": "drawing.png", "type": "image/png", "bytes": drawing.Len()}
		d.g.Fetch("POST", r.link()+"/report", rig.JSON{"text": "See the ring", "annotations": []rig.JSON{annotation}}).Want(200)
		d.asked("See the ring", pngInBase64).say("I see it")
		r.await("is marked read")
	})
}

// The other CLIs refuse by themselves.
func TestRealCLIOfGeminiIsRefusedOtherPermissions(t *testing.T) {
	withCLIs(t, vendors[2:], func(t *testing.T, d *desk) {
		r := d.start("--prompt", "Build the shop")
		d.asked("Build the shop").call("run_shell_command", rig.JSON{"command": "mkfifo ran"})
		d.asked("canceled").call("write_file", rig.JSON{"file_path": "edited", "content": "As the arguments allow"})
		d.asked().say("Done")
		r.await("the turn has ended")
		rig.Contains(t, r.output(), "refused, since it needs a permission: mkfifo ran")
		made, _ := filepath.Glob(filepath.Join(d.dir, "*"))
		rig.Equal(t, "files made", made, []string{filepath.Join(d.dir, "edited")})
	})
}
