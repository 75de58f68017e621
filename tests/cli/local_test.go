package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/boxgate/boxgate/internal/workcopy"
	"github.com/boxgate/boxgate/tests/rig"
)

// Each transcript has its files in source, a workspace of them in work, and no gateway.
func TestLocalTranscripts(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	rig.Need(t, "jq")
	rig.Need(t, "git")
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "local"), RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", rig.Bin("")+string(filepath.ListSeparator)+os.Getenv("PATH"))
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("BOXGATE_ENDPOINT", "http://"+rig.FreeAddr(t))
			_, err := workcopy.Open(filepath.Join(env.WorkDir, "source"), filepath.Join(env.WorkDir, "work"), t.Logf)
			return err
		},
	})
}
