package tests

import (
	"strings"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestGuardDeniesBeforeAnythingRuns(t *testing.T) {
	g := start(t, withGuard())
	b := g.NewBox(nil)
	b.Freeze()
	for _, cmd := range []string{
		"git push --force", "cd app && git -C . push -f origin main", `sh -c 'git push origin +main'`,
		`echo "$(npm publish)"`, "cargo publish", "rm -rf /", "rm -rf /work", "rm -rf *",
	} {
		b.Call("POST", "/exec", JSON{"cmd": "touch ran; " + cmd}).WantError(403, "policy_denied", "guard.wasm")
	}
	b.Call("POST", "/services", JSON{"port": 4000, "cmd": "npm publish"}).WantError(403, "policy_denied")
	g.Call("POST", "/v1/boxes", JSON{"services": []JSON{{"port": 4000, "cmd": "npm publish"}}}).WantError(403, "policy_denied")
	rig.Equal(t, "state after the refusals", b.Look().State, "frozen")
	b.Download("ran").Want(404)

	b.Sh("mkdir dist; echo 'git push --force'; rm -rf node_modules /work/build")
	b.Exec(JSON{"cmd": "rm -rf *", "cwd": "dist"})
	wantDenied(t, b, `f=--force; ln -s "$(command -v git)" g; ./g push $f`, "g push --force")

	// A service's command is judged again when only its directory changes.
	b.Declare(JSON{"name": "clean", "port": 4000, "cmd": "rm -rf *; sleep 600", "cwd": "dist"})
	b.Call("POST", "/services", JSON{"name": "clean", "port": 4000, "cwd": "/work"}).WantError(403, "policy_denied")
}

func TestFaultyPolicyDeniesAndHarmsNothing(t *testing.T) {
	t.Parallel()
	module := rig.BuildPolicy(t, "./wasm/testdata/faulty")
	options := withGuard()
	options.Boxgate += "\npolicy " + module + " {\ndeny curl\nfuel 5000000\nmemory 32MiB\n}"
	g := rig.Start(t, options)
	b := g.NewBox(JSON{"services": []JSON{rig.App("app", 5173)}})
	for cmd, cause := range map[string]string{"trap": "trap", "spin": "fuel", "curl x": "curl"} {
		b.Call("POST", "/exec", JSON{"cmd": cmd}).WantError(403, "policy_denied", "faulty.wasm", cause)
		b.Sh("ln -sf /usr/bin/true " + strings.Fields(cmd)[0])
		rig.Contains(t, wantDenied(t, b, "x=./; ${x}"+cmd, cmd).Reason, cause)
		g.Get(b.SceneURL, "X-Key", "sesame").Want(200)
	}
	b.Call("POST", "/exec", JSON{"cmd": "ask; git push -f"}).WantError(403, "policy_denied", "guard.wasm")
}
