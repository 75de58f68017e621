// Package tests runs the whole product, as built, with real boxes.
package tests

import (
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

type JSON = rig.JSON

func TestMain(m *testing.M) { rig.Main(m) }

// start runs the test beside the others, with a gateway of its own.
func start(t *testing.T, options rig.Options) *rig.Gateway {
	t.Helper()
	t.Parallel()
	return rig.Start(t, options)
}

// asEachUser runs a test on a gateway of root, which freezes with cgroups, and
// on one of an ordinary user, which here has none and freezes with signals.
func asEachUser(t *testing.T, options rig.Options, test func(*testing.T, *rig.Gateway)) {
	t.Parallel()
	t.Run("root", func(t *testing.T) {
		rig.NeedRoot(t)
		test(t, start(t, options))
	})
	t.Run("user", func(t *testing.T) {
		options := options
		options.Unprivileged = true
		test(t, start(t, options))
	})
}

func withGuard() rig.Options { return rig.Options{Boxgate: "policy " + rig.Bin("policies/guard.wasm")} }
