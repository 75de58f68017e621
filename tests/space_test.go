package tests

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

const commit = "git -c user.name=a -c user.email=a@example.test commit -q"

// newRepo makes a repository of the gateway's user, with a tag, a second branch and an ignored .env that only its owner can read.
func newRepo(g *rig.Gateway) string {
	t := g.T.(*testing.T)
	dir := rig.TempDir(t)
	hostShell(t, dir, `git init -qb main; git remote add origin https://bot:hunter2@github.example.test/acme/app.git
		printf '.env\nnode_modules\nruns\n' >.gitignore; echo one >file; git add .; `+commit+` -m one
		git checkout -qb side; echo side >file; `+commit+` -am side; git checkout -q --detach; `+commit+` --allow-empty -m tagged; git tag v1; git checkout -q main
		echo KEY=value >.env; chmod 600 .env; chmod 700 .; chown -R --reference=`+g.Dir+` .`)
	return dir
}

func spaceDir(g *rig.Gateway, s rig.Space) string {
	return filepath.Join(g.DataDir(), "default/spaces", s.ID)
}

func TestAnAgentLandsInACheckoutThatIsSetUp(t *testing.T) {
	asEachUser(t, withGuard(), func(t *testing.T, g *rig.Gateway) {
		source, agent := newRepo(g), g.As("agent", "")
		g.Register(JSON{"name": "app", "path": source}, JSON{"setup": "\uFEFFset -e\r\n" + strings.ReplaceAll(`cp "$CC_ROOT_PATH/.env" .env
			! touch "$CC_ROOT_PATH/written" 2>/dev/null; shopt -q login_shell; echo tool >~/installed
			echo "$PWD $CC_WORKSPACE_PATH $CC_REPO_NAME $CC_SPACE_ID $CC_SPACE_NAME" >>runs; echo "$CC_ROOT_PATH"`, "\n", "\r\n")})
		space, b := agent.NewSpace(JSON{"name": "Fix $(login)", "repos": []string{"app"}})
		rig.Equal(t, "state", []string{space.State, space.Failure.Reason, space.Failure.Output}, []string{"ready", "", ""})
		setUp := "/work/app /work/app app " + space.ID + " Fix $(login)\n"
		rig.Equal(t, "the checkout", b.Sh("cd app; cat file .env runs ~/installed; git status -sb; git remote get-url origin; git log -1 --format=%s origin/side"),
			"one\nKEY=value\n"+setUp+"tool\n## fix-login-"+space.ID[:6]+"\nhttps://github.example.test/acme/app.git\nside\n")
		rig.Equal(t, "its own objects", b.Sh("find app/.git/objects -type f"), "app/.git/objects/info/alternates\n")
		rig.Equal(t, "on the host", hostShell(t, spaceDir(g, space)+"/repos/app", "git -c safe.directory='*' log --format=%s"), "one\n")
		rig.Equal(t, "the source is in sight", b.Succeeds("test -e "+strings.TrimSpace(g.Runs("app")[0].Output)+" -o -e "+source), false)
		rig.Equal(t, "the mirror can be written", b.Succeeds("cd /.mirrors/*/pack && (touch x || rm -f *)"), false)
		b.Sh("cd app; echo two >file; " + commit + " -am two; git branch -q -f -r -d origin/side; git gc -q; echo note >../note")

		hostShell(t, source, "export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=safe.directory GIT_CONFIG_VALUE_0='*'; echo newer >file; "+commit+" -am newer; git branch -qD side; chown -R --reference=. .")
		var other rig.Box
		rig.ConnectMCP(t, agent.MCPAt("/mcp", "Boxgate-Wait-Sec", "100"), "").Tool("sandbox_start", JSON{"repos": []string{"APP"}, "env": JSON{"A": "b"}}).Want(200).Into(&other.Status)
		rig.Equal(t, "a second space", other.With(agent).Sh("cat app/file; ls; echo $A"), "newer\napp\nb\n")

		rig.Equal(t, "its box, while that runs", agent.NewBox(JSON{"space": space.ID}).ID, b.ID)
		b.Declare(rig.App("app", 5173))
		b.Call("DELETE", "", nil).Want(200)
		g.Call("DELETE", "/v1/repos/app", nil).Want(200)
		g.Signal(syscall.SIGKILL)
		g.Run()
		again := agent.NewBox(JSON{"space": space.ID})
		rig.Equal(t, "the warm space", again.Sh("cd app; cat runs ../note; git log --format=%s; git fsck --no-dangling"), setUp+"note\ntwo\none\n")
		g.Get(again.SceneURL).Want(200)
		rig.Equal(t, "a restore of its first box", agent.NewBox(JSON{"restore": b.ID}).ID, again.ID)
		rig.Equal(t, "boxes", strings.Count(g.Call("GET", "/v1/boxes", nil).Body, `"sceneUrl"`), 2)
		g.As("admin", "others").Call("POST", "/v1/boxes", JSON{"space": space.ID}).WantError(404, "not_found")
	})
}

func TestASpaceStartsWhereItIsTold(t *testing.T) {
	g := start(t, rig.Options{Boxgate: "spawn deny git"})
	source, shallow := newRepo(g), rig.TempDir(t)
	hostShell(t, shallow, "git clone -q --depth 1 --branch side file://"+source+" .")
	g.Register(JSON{"name": "app", "path": source}, nil)
	g.Register(JSON{"name": "shallow", "url": "file://" + shallow}, nil)
	for want, request := range map[string]JSON{
		"side\nref: refs/heads/side\n":  {"repos": []string{"app"}, "branch": "side"},
		"side\nref: refs/heads/fix/é\n": {"repos": []string{"app"}, "branch": "fix/é", "base": "v1"},
		"side\nref: refs/heads/deep\n":  {"repos": []string{"shallow"}, "branch": "deep"},
	} {
		space, b := g.NewSpace(request)
		rig.Equal(t, "file and branch", b.Sh("cat */file */.git/HEAD"), want)
		hostShell(t, spaceDir(g, space)+"/repos", "cd *; git -c safe.directory='*' log; git -c safe.directory='*' config remote.origin.fetch")
	}
	hostShell(t, source, commit+" --allow-empty -m newer; git checkout -q --orphan unborn; for m in "+g.DataDir()+"/default/mirrors/*; do touch $m/refs/remotes/origin/main.lock; done")
	_, b := g.NewSpace(JSON{"repos": []string{"app"}, "branch": "main"})
	b.Sh("test -e app/file")
	failed, b := g.NewSpace(JSON{"repos": []string{"app"}, "base": "nowhere"})
	rig.Contains(t, failed.Failure.Reason, "no branch or tag nowhere")
	b.Call("POST", "/exec", JSON{"cmd": "true"}).WantError(409, "space_failed", "nowhere")
	for cause, request := range map[string]JSON{
		"git does not take": {"repos": []string{"app"}, "branch": "--force"},
		"there twice":       {"repos": []string{"app", "App"}},
		"either repos":      {"name": "x"},
	} {
		g.Call("POST", "/v1/spaces", request).WantError(400, "invalid", cause)
	}

	// Its directory must not be the one that each start clears.
	odd := g.As("admin", "scratch")
	g.Boxgate += "\nspaces {\nrepo_root " + source + "\n}"
	reload(t, g)
	odd.Register(JSON{"name": "app", "path": source}, nil)
	_, b = odd.NewSpace(JSON{"repos": []string{"app"}, "branch": "main"})
	g.Signal(syscall.SIGINT)
	g.Run()
	b.Sh("test -e app/file")
}

func TestWhoMayRegisterWhat(t *testing.T) {
	g := start(t, rig.Options{})
	source, allowed := newRepo(g), rig.TempDir(t)
	hostShell(t, allowed, "git clone -q "+source+" app; ln -s "+source+" link; mkdir pointer empty; echo gitdir: "+source+"/.git >pointer/.git; git init -q unborn; git clone -q --shared "+source+" borrower")
	backend := gitOverHTTP(t, allowed)
	ip, port := serveOutside(t, "", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	remote := "http://bot:hunter2@" + ip + ":" + port + "/app/.git"
	g.Boxgate = "spaces {\nrepo_root " + allowed + "\n}"
	reload(t, g)
	admin := g.As("admin", "blue")
	register := func(c rig.Client, field, value string) rig.Reply {
		return c.Call("POST", "/v1/repos", JSON{"name": "app", field: value})
	}
	for _, path := range []string{source, allowed + "/link", allowed + "/pointer", allowed + "/borrower", allowed + "/../" + filepath.Base(source), "/nowhere"} {
		register(admin, "path", path).WantError(403, "forbidden", "repo_root")
		register(admin, "url", "file://"+path).Want(403)
	}
	register(admin, "url", "git@"+ip+":app.git").WantError(403, "forbidden", "keys")
	register(admin, "url", remote).WantError(400, "invalid", "403") // as for a box, it is a private address
	for cause, bad := range map[string][2]string{
		"not an http": {"url", "ext::sh -c touch% ran"}, "not absolute": {"path", "app"}, "data directory": {"path", g.Dir},
		"not a git repository": {"path", allowed + "/empty"}, "has no commit": {"path", allowed + "/unborn"}, "does not exist": {"path", "/nowhere"},
	} {
		register(g.Client, bad[0], bad[1]).WantError(400, "invalid", cause)
	}
	g.Call("POST", "/v1/repos", JSON{"name": "../app", "path": source}).WantError(400, "invalid", "name")

	register(admin, "path", allowed+"/app").Want(201)
	register(admin, "path", allowed+"/app").WantError(409, "conflict", "already")
	rig.Lacks(t, g.As("agent", "blue").Call("GET", "/v1/repos", nil).Body, allowed, "secret")
	g.Call("GET", "/v1/repos/app", nil).Want(404)
	g.Boxgate = "egress allow " + ip
	reload(t, g)
	withdrawn, _ := admin.NewSpace(JSON{"repos": []string{"app"}})
	rig.Contains(t, withdrawn.Failure.Reason, "not under a directory that the operator allows")

	for _, c := range []rig.Client{g.Client, g.As("admin", "green")} {
		rig.Lacks(t, register(c, "url", remote).Want(201).Body, "hunter2")
		_, b := c.NewSpace(JSON{"repos": []string{"app"}})
		rig.Equal(t, "origin", b.Sh("git -C app remote get-url origin"), strings.Replace(remote, "bot:hunter2@", "", 1)+"\n")
	}
	rig.Equal(t, "files with the password", hostShell(t, g.Dir, "grep -rlF --exclude='*.mem' --exclude='*.vlog' hunter2 data log || true; head -qc 1M data/store/*.mem | grep -ac hunter2 || true"), "0\n")
	rig.Eventually(t, "the refused repos have left no mirror", func() bool {
		mirrors, _ := filepath.Glob(g.DataDir() + "/*/mirrors/*")
		return len(mirrors) == 3
	})
}

func TestSetupInstallsFromARegistry(t *testing.T) {
	t.Parallel()
	rig.Need(t, "npm")
	packages := rig.TempDir(t)
	ip, port := serveOutside(t, "", http.FileServer(http.Dir(packages)))
	registry := fmt.Sprintf("http://%s:%s", ip, port)
	publishPackages(t, packages, registry)
	g := rig.Start(t, rig.Options{Boxgate: withGuard().Boxgate + "\negress default deny\negress allow " + ip, Runtime: rig.Mount(t, "node")})
	source := newRepo(g)
	hostShell(t, source, `echo '{"dependencies": {"greet": "1.0.0"}}' >package.json; git add .; `+commit+" -m packages")
	g.Register(JSON{"name": "app", "path": source}, JSON{"setup": "npm install --no-audit --no-update-notifier --registry " + registry + "/npm/"})
	b := g.NewBox(JSON{"repos": []string{"app"}})
	rig.Equal(t, "the package", b.Sh(`cd app; node -p 'require("greet")'`), "npm\n")
}
