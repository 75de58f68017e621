package rig

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// NewGitRepo returns the path of a repository named shop, whose one commit has a README that says hello.
func NewGitRepo(t testing.TB) string {
	t.Helper()
	Need(t, "git")
	dir := filepath.Join(TempDir(t), "shop")
	const script = `git init --quiet --initial-branch=main "$0" && cd "$0" && echo hello > README && git add . &&
		git -c user.name=test -c user.email=test@example.test -c commit.gpgsign=false commit --quiet --message first`
	if out, err := exec.Command("sh", "-c", script, dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return dir
}
