package tests

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestGitPushKeepsTheCredentialOutsideAndLosesNoCommit(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	b.Call("POST", "/git-push", JSON{"message": "x"}).WantError(404, "not_found", "git_archive")

	dir := rig.TempDir(t)
	git := func(args ...string) string {
		output, err := exec.Command("git", append([]string{"--git-dir", dir + "/archive.git"}, args...)...).CombinedOutput()
		rig.Check(t, err)
		return strings.TrimSpace(string(output))
	}
	git("init", "--bare")
	git("config", "http.receivepack", "true")
	backend := gitOverHTTP(t, dir)
	ip, port := serveOutside(t, "", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	use := func(password string) {
		g.Boxgate = "spawn deny git push\ngit_archive http://gateway:" + password + "@" + ip + ":" + port + "/archive.git"
		reload(t, g)
	}
	use("mistaken")
	b.Sh("git init -q whole; git -C whole -c user.name=a -c user.email=a@b commit -q --allow-empty -m 1; git clone -q --depth 1 file:///work/whole shallow")
	b.Call("POST", "/git-push", JSON{"message": "x"}).WantError(409, "conflict", "shallow/ is a repository of its own")
	b.Call("POST", "/git-push", JSON{"message": "x", "cwd": "shallow"}).WantError(409, "conflict", "--unshallow")
	b.Sh("rm -rf whole shallow; test ! -e .git")
	b.Sh("echo 1 > a")
	rig.Lacks(t, b.Call("POST", "/git-push", JSON{"message": "first"}).WantError(502, "no_answer", "403").Body+g.Log(), "mistaken")

	use("hunter2")
	push := func(message string) JSON { return b.Post("/git-push", JSON{"message": message}) }
	branch := push("unused")["branch"].(string)
	rig.Equal(t, "branch", branch, "default/"+b.ID)
	rig.Equal(t, "pushed with nothing new", push("nothing")["pushed"], false)
	b.Sh(`echo 2 > a; printf '#!/bin/sh\nenv > /tmp/env; cat /proc/*/cmdline >> /tmp/env; true' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`)
	const message = `--amend $(touch hacked) "quoted"`
	push(message)
	rig.Equal(t, "history", git("log", "--format=%s", branch), message+"\nfirst")
	rig.Equal(t, "content", git("show", branch+":a"), "2")
	rig.Lacks(t, b.Sh("cat /tmp/env .git/config; ls"), "hunter2", ip, "\nhacked")

	b.Sh("git reset -q --hard HEAD~; echo 3 > a")
	replaced := push("rewritten")["replaced"].(string)
	rig.Equal(t, "both histories", []string{git("show", branch+":a"), git("show", replaced+":a")}, []string{"3", "2"})
	b.Sh(`echo 4 > a; printf '#!/bin/sh\necho lint failed; exit 1' > .git/hooks/pre-commit`)
	b.Call("POST", "/git-push", JSON{"message": "x"}).WantError(409, "conflict", "lint failed")
}
