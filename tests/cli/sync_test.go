package cli

import (
	"os"
	"os/exec"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestSyncSendsWhatGitTracks(t *testing.T) {
	u := newUser(t)
	u.env = append(u.env, "PATH="+os.Getenv("PATH"))
	u.write(".gitignore", "dist\n*.log\n")
	for _, name := range []string{"dist/deep/tracked.js", "dist/deep/built.js", "tracked.log", "gone.log"} {
		u.write(name, "1")
	}
	rig.Check(t, exec.Command("sh", "-ec", `cd "$0"; git init -q; git add -f dist/deep/tracked.js *.log; rm gone.log`, u.dir).Run())
	sync := func() string {
		run := u.start(nil, "--output", "json", "files", "sync", ".", "--delete")
		run.exits(0)
		return run.output()
	}
	sync()
	rig.Equal(t, "files", u.box.Sh("find . -type f | sort"), "./.gitignore\n./dist/deep/tracked.js\n./tracked.log\n")
	u.write("dist/deep/tracked.js", "22")
	rig.Contains(t, sync(), `"sent":["dist/deep/tracked.js"]`, `"removed":[]`)
}
