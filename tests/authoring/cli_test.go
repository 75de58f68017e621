// Package authoring tests what the author of a policy uses: the boxgate policy
// commands, the shipped policies' settings, and the examples in other languages.
package authoring

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestTranscripts(t *testing.T) {
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	rig.Check(t, err)
	compiled := t.TempDir()
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", rig.Bin("")+string(filepath.ListSeparator)+os.Getenv("PATH"))
			env.Setenv("POLICIES", rig.Bin("policies"))
			env.Setenv("XDG_CACHE_HOME", compiled)
			// Go has its build cache, but no network, no modules and none of this user's settings.
			env.Setenv("GOCACHE", strings.TrimSpace(string(goCache)))
			env.Setenv("GOPATH", filepath.Join(env.WorkDir, ".gopath"))
			env.Setenv("GOPROXY", "off")
			env.Setenv("GOTOOLCHAIN", "local")
			env.Setenv("CGO_ENABLED", "0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// windows saves a file as Notepad would.
			"windows": func(ts *testscript.TestScript, _ bool, args []string) {
				text := "\ufeff" + strings.ReplaceAll(ts.ReadFile(args[0]), "\n", "\r\n")
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
			},
		},
	})
}
