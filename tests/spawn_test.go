package tests

import (
	"strings"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func withCurious(t *testing.T) rig.Options {
	return rig.Options{Boxgate: "policy " + rig.BuildPolicy(t, "./tests/testdata/curious")}
}

// wantDenied runs a command whose text passes, and returns the one denial that it meets.
func wantDenied(t *testing.T, b rig.Box, cmd, input string) rig.Denial {
	t.Helper()
	result := b.Exec(JSON{"cmd": cmd})
	if len(result.Denials) != 1 || !strings.HasPrefix(result.Denials[0].Input, input) {
		t.Fatalf("%s: want a denial of %s, got %+v", cmd, input, result)
	}
	return result.Denials[0]
}

func TestADeniedProgramStartsNowhere(t *testing.T) {
	for _, program := range []string{"git", "make", "npm", "/usr/bin/python3"} {
		rig.Need(t, program)
	}
	options := rig.Options{Boxgate: "spawn deny git push {\nreason \"open a pull request\"\n}", Runtime: rig.Mount(t, "node")}
	asEachUser(t, options, func(t *testing.T, g *rig.Gateway) {
		b := g.NewBox(JSON{"env": JSON{"GIT_AUTHOR_NAME": "a", "GIT_COMMITTER_NAME": "a", "EMAIL": "a@example.test"}})
		rig.Equal(t, "spawnCheck", b.SpawnCheck, true)
		b.Sh(`git init -q --bare remote; git init -q; git commit -q --allow-empty -m one; git remote add origin remote; git config push.default current
			printf 'all:\n\tgit push\n' > Makefile; echo '{"scripts": {"ship": "git push"}}' > package.json
			printf '#!/bin/sh\ngit push\n' > ship; chmod +x ship; ln -s "$(command -v git)" g`)

		for _, cmd := range []string{
			"git -C app push", "cd app && git push", "A=1 git push", "/usr/bin/git push",
			"sh -c 'git push'", "eval 'git push'", `echo "$(git push)"`, "git push\n(",
		} {
			b.Call("POST", "/exec", JSON{"cmd": cmd}).WantError(403, "policy_denied", "rules", "open a pull request")
		}
		for _, cmd := range []string{
			"make", "npm run ship", "./ship", "x=push; git $x", "git -c alias.p=push p", "(x=git; exec -a other $x push)",
			`python3 -c 'import subprocess; subprocess.run(["git", "push"])'`,
			`python3 -c 'import os; os.execve(os.open("g", os.O_RDONLY), ["git", "push"], {})'`,
			`python3 -c 'import os; os.execv("/proc/self/fd/%d" % os.open("g", os.O_RDONLY), ["git", "push"])'`,
			`python3 -c 'import os, ctypes; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); os.execvp("git", ["git", "push"])'`, // PR_SET_DUMPABLE
			"declare -A m; m[a.b]=1; git push", // bash takes this, and the gateway's parser does not
		} {
			got := wantDenied(t, b, cmd, "git push")
			rig.Equal(t, cmd, got, rig.Denial{Action: "processSpawn", Input: "git push", Policy: "rules", Reason: "open a pull request", Count: 1})
		}
		wantDenied(t, b, "./g push", "g push")
		wantDenied(t, b, "$(git --exec-path)/git-push", "git push")
		wantDenied(t, b, `printf "#! $(command -v git)\tpush \n" > bang; chmod +x bang; ./bang now`, "git push /work/bang now")
		onceStarted(b, "kill -9 -1") // with it the spawner
		rig.Contains(t, b.Exec(JSON{"cmd": "./ship"}).Stderr, "Operation not permitted")
		rig.Equal(t, "what was pushed", b.Sh("git -C remote for-each-ref"), "")

		b.Sh("echo 'git push'; git stash push; git commit --allow-empty -m push; git --no-pager stash push")
		rig.Contains(t, b.Exec(JSON{"cmd": "echo ran\n("}).Stderr, "syntax error")

		service := b.Declare(JSON{"name": "shipper", "port": 1, "cmd": "./ship; sleep 600"})
		rig.Eventually(t, "the service's denial is listed", func() bool {
			return strings.Contains(b.Call("GET", "/exec/"+service.ExecID, nil).Body, "open a pull request")
		})
	})
}

func TestAPolicySeesWhatReallyRuns(t *testing.T) {
	g := start(t, withCurious(t))
	b := g.NewBox(nil).With(g.As("agent", ""))
	b.Sh("mkdir sub; ln -s /usr/bin/true sub/yes; cp /usr/bin/true plain")
	rig.Equal(t, "what it saw", wantDenied(t, b, `cd sub; /usr/bin/env ../sub/yes "a $(echo b)" tell`+"''$none", "env").Reason,
		"/usr/bin/env=/usr/bin/env [{/usr/bin/env 0} {../sub/yes 0} {a b 0} {tell 0}] in /work/sub from /usr/bin/bash by a agent/agent")
	rig.Equal(t, "what it saw", wantDenied(t, b, `echo tell | xargs sub/../sub/yes`, "yes tell").Reason,
		"/work/sub/yes=/usr/bin/true [{sub/../sub/yes 0} {tell 0}] in /work from /usr/bin/xargs by a agent/agent")
	wantDenied(t, b, `./plain $(seq 100000) tell`, "plain 1 2 3")
	rig.Equal(t, "count", wantDenied(t, b, `for i in 1 2 3; do ./plain tell; done`, "plain tell").Count, 3)

	// What could only fail fails as it would without the check.
	result := b.Exec(JSON{"cmd": `./absent tell; echo $?; touch data; ./data tell; echo $?; ./sub tell; echo $?; echo 'echo 7' > bare; chmod +x bare; ./bare
		./plain "$(printf '\377')" && ./plain $(seq 100000) && /proc/self/exe -c 'echo 8'; ./plain $(seq 1000000)`})
	rig.Equal(t, "outcomes", result.Stdout, "127\n126\n126\n7\n8\n")
	rig.Contains(t, result.Stderr, "Argument list too long")
	rig.Equal(t, "denials", result.Denials, nil)
}

func TestAnAllowedProgramsDescendantsAreAllowed(t *testing.T) {
	rig.Need(t, "make")
	for name, config := range map[string]string{
		"rules": "spawn default deny\nspawn allow make\nspawn deny rm",
		"wasm":  "spawn deny rm\npolicy " + rig.Bin("policies/allowlist.wasm") + " {\nprograms make\n}",
	} {
		t.Run(name, func(t *testing.T) {
			b := start(t, rig.Options{Boxgate: config}).NewBox(nil)
			b.Upload("Makefile", "all:\n\t@ls Makefile | cat\nlate:\n\t@setsid -f sh -c 'sleep 0.1; touch late'\nclean:\n\t@rm Makefile\n").Want(200)
			b.Upload("script", "ls").Want(200)

			rig.Equal(t, "output", b.Sh("cd /work && f() { make 2>&1; }; f; x=make; $x; command make"), "Makefile\nMakefile\nMakefile\n")
			b.Sh("make late; while [ ! -e late ]; do :; done")
			b.Call("POST", "/exec", JSON{"cmd": "make; other"}).WantError(403, "policy_denied", `"other"`, "not on the list")
			b.Call("POST", "/exec", JSON{"cmd": "exec ls"}).WantError(403, "policy_denied", `"ls"`)
			wantDenied(t, b, "make clean", "rm Makefile")
			wantDenied(t, b, "make; x=ls; $x", "ls")
			wantDenied(t, b, ". ./script", "ls")
			rig.Equal(t, "a process can change its tag", b.Succeeds("ulimit -S -x 1"), false)
		})
	}
}

func TestSpawnsWaitForTheGateway(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	job := b.Exec(JSON{"cmd": "until [ -e go ]; do :; done; : > trying; x=rm; $x go; touch done", "background": true})
	g.Signal(syscall.SIGKILL)
	work := g.DataDir() + "/boxes/" + b.ID + "/work/"
	writeFile(t, work+"go", "")
	rig.Eventually(t, "the job goes on", func() bool { return exists(work + "trying") })

	g.Boxgate = "spawn deny rm"
	g.WriteCaddyfile()
	g.Run()
	result := b.Await(job.ExecID)
	rig.Equal(t, "the spawn that waited met the new rule", len(result.Denials) == 1 && exists(work+"go") && exists(work+"done"), true)
}

func TestWithoutTheSecondCheckTheTextMustTell(t *testing.T) {
	g := start(t, rig.Options{Boxgate: "spawn default deny\nspawn allow ls", Runtime: "spawn_check off"})
	b := g.NewBox(nil)
	rig.Equal(t, "spawnCheck", b.SpawnCheck, false)
	b.Sh("ls")
	b.Call("POST", "/exec", JSON{"cmd": "ls\n("}).WantError(400, "invalid", "does not parse")
	for _, cmd := range []string{"x=ls; $x", `id() { command id; }; id`, "id; id() { :; }"} {
		b.Call("POST", "/exec", JSON{"cmd": cmd}).WantError(403, "policy_denied")
	}

	// A box keeps what it was started with, and says so, also while frozen and after a restart.
	b.Freeze()
	g.Signal(syscall.SIGTERM)
	g.Runtime = ""
	g.WriteCaddyfile()
	g.Run()
	rig.Equal(t, "spawnCheck of the old box, and of a new one", []bool{b.Look().SpawnCheck, g.NewBox(nil).SpawnCheck}, []bool{false, true})
	b.Call("POST", "/exec", JSON{"cmd": "ls\n("}).WantError(400, "invalid")
}
