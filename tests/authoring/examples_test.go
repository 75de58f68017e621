package authoring

import (
	"bytes"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/boxgate/boxgate/policies/abi"
	"github.com/boxgate/boxgate/policies/sdk"
	"github.com/boxgate/boxgate/tests/rig"
	"github.com/boxgate/boxgate/wasm"
)

// buildAsDocumented runs the line of docs/abi.md that starts with tool, in a copy of an example.
func buildAsDocumented(t *testing.T, example, tool string) []byte {
	t.Helper()
	manual, err := os.ReadFile(filepath.Join(rig.Root(), "docs", "abi.md"))
	rig.Check(t, err)
	command := regexp.MustCompile(`(?m)^` + tool + ` .*`).Find(manual)
	if command == nil {
		t.Fatalf("docs/abi.md has no command with %s", tool)
	}
	dir := t.TempDir()
	rig.Check(t, os.CopyFS(dir, os.DirFS(filepath.Join(rig.Root(), "policies", "examples", example))))
	rig.Check(t, os.Symlink(rig.NodeModules(t), filepath.Join(dir, "node_modules")))
	cmd := exec.CommandContext(t.Context(), "sh", "-c", string(command))
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "npm_config_offline=true")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	module, err := os.ReadFile(filepath.Join(dir, "policy.wasm"))
	rig.Check(t, err)
	return module
}

func TestTheExampleInC(t *testing.T) {
	t.Parallel()
	rig.Need(t, "clang")
	rig.Need(t, "wasm-ld")
	testExample(t, buildAsDocumented(t, "c", "clang"))
}

func TestTheExampleInAssemblyScript(t *testing.T) {
	t.Parallel()
	rig.Need(t, filepath.Join(rig.Root(), "tests", "node_modules", ".bin", "asc"))
	testExample(t, buildAsDocumented(t, "assemblyscript", "npx asc"))
}

func testExample(t *testing.T, module []byte) {
	var log bytes.Buffer
	cfg := wasm.Config{Name: "policy.wasm", Binary: module, Memory: 4 << 20, Logger: slog.New(slog.NewTextHandler(&log, nil))}
	if _, err := wasm.Load(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), "it needs one setting") {
		t.Errorf("with no setting: %v", err)
	}
	cfg.Settings = map[string][]string{"program": {"deploy"}}
	policy, err := wasm.Load(t.Context(), cfg)
	rig.Check(t, err)
	defer func() { rig.Check(t, policy.Close()) }()

	for _, step := range []struct {
		box, program, arg string
		flags             abi.Flags
		times             int
		want              abi.Decision
	}{
		{"a", "redeploy", "", 0, 50_000, abi.Allow}, // more than its memory holds, if it leaks
		{"a", "deploy", "", abi.Rechecked, 5, abi.Allow},
		{"a", "/bin/deploy", strings.Repeat("x", 200<<10), 0, 3, abi.Allow},
		{"a", "deploy", "", abi.Inherited, 1, abi.Deny},
		{"b", "deploy", "", 0, 1, abi.Allow},
	} {
		req := sdk.Command(step.program, step.arg)
		req.Box, req.Flags = step.box, step.flags
		for range step.times {
			verdict, err := policy.Judge(t.Context(), req)
			if err != nil || verdict.Decision != step.want || strings.Contains(verdict.Reason, "three times") != (step.want == abi.Deny) {
				t.Fatalf("%s in %s: got %+v, %v", step.program, step.box, verdict, err)
			}
		}
	}
	rig.Contains(t, log.String(), `text="over the limit: a"`)
}
