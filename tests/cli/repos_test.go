package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestAScriptsRunIsFollowedAsItGoes(t *testing.T) {
	u, source := newUser(t), rig.NewGitRepo(t)
	u.run(0, "repos", "add", "file://"+source+"/")
	watch := u.start(nil, "repos", "runs", "shop", "--follow")
	watch.await("watching")

	test := u.start(strings.NewReader(`echo first; until test -e "$CC_ROOT_PATH/go"; do sleep 0.02; done; echo second`), "repos", "test", "shop", "-")
	test.await("first")
	watch.await("running")
	rig.Check(t, os.WriteFile(filepath.Join(source, "go"), nil, 0o644))
	rig.Equal(t, "the output", test.exits(0), "first\nsecond\n")
	watch.await("succeeded")
	rig.Check(t, watch.Process.Signal(os.Interrupt))
	rig.Equal(t, "lines that say running", strings.Count(watch.exits(-1), "running"), 1)
}

func TestAScriptThatTimesOutExitsAsTimeoutDoes(t *testing.T) {
	u := newUser(t, "spaces {\nsetup_timeout 1s\n}")
	u.run(0, "repos", "add", rig.NewGitRepo(t))
	rig.Contains(t, u.start(strings.NewReader("sleep 600"), "repos", "test", "shop", "-").exits(124), "it was ended after 1s")
}
