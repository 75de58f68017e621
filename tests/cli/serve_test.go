package cli

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/boxgate/boxgate/tests/rig"
)

// newDeveloper has a home, a project in shop, and no gateway.
func newDeveloper(t *testing.T, env ...string) *user {
	t.Parallel()
	u := &user{t: t, dir: t.TempDir(), env: append(env, "HOME="+t.TempDir(), "PATH="+os.Getenv("PATH"))}
	u.write("shop/README.md", "needle\n")
	return u
}

func (u *user) serve(args ...string) *rig.Server {
	u.t.Helper()
	cmd := exec.Command(rig.Bin("boxgate"), append([]string{"serve", "--cow-source", "shop"}, args...)...)
	cmd.Dir, cmd.Env = u.dir, u.env
	return rig.ServeLocally(u.t, cmd)
}

func TestTheQuickStartOfLocalMode(t *testing.T) {
	t.Parallel()
	rig.Need(t, "npm")
	testscript.Run(t, testscript.Params{
		Dir: "testdata/serve", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", rig.Bin("")+string(filepath.ListSeparator)+os.Getenv("PATH"))
			env.Setenv("HOME", env.WorkDir)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// serving runs a command in the background on a free port, and puts its endpoint in a variable.
			"serving": func(ts *testscript.TestScript, _ bool, args []string) {
				cmd := exec.Command(rig.Bin(args[1]), args[2:]...)
				cmd.Dir, cmd.Env = ts.MkAbs("."), []string{"HOME=" + ts.Getenv("HOME"), "PATH=" + ts.Getenv("PATH")}
				s := rig.ServeLocally(t, cmd)
				ts.Defer(s.Stop)
				ts.Setenv(args[0], s.Client.URL)
			},
		},
	})
}

func TestOnlyItsOwnerReachesAServer(t *testing.T) {
	u := newDeveloper(t)
	s := u.serve()
	rig.Contains(t, s.Said, "not isolated")
	endpoint := s.Client.URL
	for _, spelling := range []string{endpoint, strings.Replace(endpoint, "127.0.0.1", "localhost", 1) + "/"} {
		rig.Equal(t, "output", u.run(0, "--endpoint", spelling, "bash", "pwd; echo $BOXGATE_TOKEN"), s.Workspace+"\n\n")
	}
	stranger := &user{t: t, env: []string{"HOME=" + t.TempDir()}}
	rig.Contains(t, stranger.run(1, "--endpoint", endpoint, "--box", s.ID, "bash", "true"), "401")
	for _, path := range []string{"/api/tools/bash", "/mcp", "/v1/boxes/" + s.ID + "/exec", "/e2b/process.Process/List"} {
		reply := s.Client.Fetch("POST", endpoint+path, `{"command": "touch ran"}`, "Origin", "http://example.test", "Content-Type", "text/plain").Want(401)
		rig.Equal(t, "CORS", reply.Header.Get("Access-Control-Allow-Origin"), "")
	}
	rig.Contains(t, u.run(1, "serve", "--cow-source", "shop", "--port", "0"), "being served already")
	port := endpoint[strings.LastIndex(endpoint, ":")+1:]
	rig.Contains(t, u.run(1, "serve", "--port", port), "in use", "--port")

	rig.Check(t, s.Process.Process.Kill())
	_ = s.Process.Wait()
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	rig.Check(t, err)
	successor := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		rig.Equal(t, "what the port's next owner is given", r.Header.Get("Authorization"), "")
		fmt.Fprint(w, `{"ok": true}`)
	})}}
	successor.Start()
	defer successor.Close()
	u.run(0, "--endpoint", endpoint, "health")
	again := u.serve()
	rig.Equal(t, "box and token after a crash", []string{again.ID, again.Client.Token}, []string{s.ID, s.Client.Token})
}

func TestFileToolsKeepToTheWorkspace(t *testing.T) {
	u := newDeveloper(t)
	source := filepath.Join(u.dir, "shop")
	rig.Check(t, os.Symlink(source, source+"/back"))
	rig.Check(t, os.Symlink(source+"/new", source+"/dangling"))
	rig.Check(t, exec.Command(rig.Need(t, "git"), "init", "--quiet", source).Run())
	s := u.serve()
	tool := func(name string, args JSON) rig.Reply { return s.Client.Call("POST", "/api/tools/"+name, args) }
	for _, path := range []string{"README.md", "/work/README.md", s.Workspace + "/README.md"} {
		rig.Contains(t, tool("read", JSON{"path": path}).Want(200).Body, "needle", s.Workspace+"/README.md")
		rig.Equal(t, "download", s.Download(path).Body, "needle\n")
	}
	rig.Equal(t, "cwd", s.Exec(JSON{"cmd": "pwd", "cwd": "/work/.git"}).Stdout, s.Workspace+"/.git\n")
	s.Sh("ln -s .boxgate-local/state peek")
	for _, path := range []string{"back/README.md", "dangling", "../escape", source + "/README.md", ".boxgate-local/x", "peek/x", ".git/boxgate-local/x"} {
		for name, args := range map[string]JSON{
			"read": {"path": path}, "write": {"path": path, "content": "x"}, "edit": {"path": path, "oldString": "needle", "newString": "x"},
			"ls": {"path": path}, "grep": {"path": path, "pattern": "x"}, "glob": {"pattern": path + "/*"}, "mkdir": {"path": path},
		} {
			rig.Contains(t, tool(name, args).Want(400).Body, "workspace")
		}
		s.Upload(path, "x").Want(400)
		s.Call("POST", "/sync/digests?dest="+path, JSON{}).Want(400)
	}
	tool("move", JSON{"from": "back/README.md", "to": "stolen"}).Want(400)
	tool("remove", JSON{"path": ".boxgate-local", "recursive": true}).Want(400)
	tool("remove", JSON{"path": "back", "recursive": true}).Want(200)
	for name, args := range map[string]JSON{
		"ls": {"depth": 3}, "read": {"path": "."}, "glob": {"pattern": "**", "includeIgnored": true}, "grep": {"pattern": "needle|bgt_", "includeIgnored": true},
	} {
		body := strings.ReplaceAll(tool(name, args).Want(200).Body, `".boxgate-local/state"`, "") // the target of peek
		rig.Contains(t, body, "README.md")
		rig.Lacks(t, body, "boxgate-local")
	}
	u.write("empty/kept", "")
	u.run(0, "--endpoint", s.Client.URL, "files", "sync", "--delete", "empty")
	rig.Contains(t, u.run(0, "local", "status"), "deleted  README.md")
	rig.Equal(t, "the source", u.read("shop/README.md"), "needle\n")
	s.Upload("large", make([]byte, 6<<20+1)).WantError(413, "transfer_too_large")
}

func TestAServerHasEveryFace(t *testing.T) {
	u := newDeveloper(t, "ENABLE_GIT_ARCHIVE=true")
	u.write("rules.json", `{"apps": {"boxgate": {"spawn": [{"decision": "deny", "match": "shred"}]}}}`)
	s := u.serve("--policy", rig.Bin("policies/guard.wasm"), "--policy-config", "rules.json")
	for _, cmd := range []string{"shred x", "rm -rf ."} {
		s.Call("POST", "/exec", JSON{"cmd": cmd}).WantError(403, "policy_denied")
	}
	session := rig.ConnectMCP(t, s.Client.MCPAt("/mcp"), "")
	rig.Contains(t, session.InitializeResult().Instructions, s.Workspace)
	rig.Contains(t, session.Tool("sandbox_exec", JSON{"cmd": "cat README.md"}).Want(200).Body, "needle")
	rig.Contains(t, session.Tool("sandbox_git_push", JSON{"message": "First"}).Want(200).Body, `"pushed":true`)
	rig.Equal(t, "what was committed", s.Sh("git ls-files"), "README.md\n")
	s.Client.Call("POST", "/v1/boxes", nil).WantError(409, "conflict", "one box")
	s.Call("DELETE", "", nil).WantError(409, "conflict", "one box")

	terminal := s.Exec(JSON{"cmd": "tty; read -r line; echo got $line", "terminal": JSON{"cols": 80, "rows": 24}})
	s.Post("/exec/"+terminal.ExecID+"/input", JSON{"text": "it\n"})
	rig.Contains(t, s.Await(terminal.ExecID).Stdout, "/dev/", "got it")

	rig.NodeModules(t)
	sdk := exec.Command(rig.Need(t, "node"), "--input-type=module", "-e", `
		import { Sandbox } from "e2b";
		const sandbox = await Sandbox.create();
		await sandbox.files.write("/home/user/from-sdk", "written");
		const again = await Sandbox.connect(sandbox.sandboxId);
		console.log((await again.commands.run("cat from-sdk")).stdout, await again.files.read("README.md"));
		await sandbox.kill();`)
	at := s.Client.URL + "/e2b"
	sdk.Dir, sdk.Env = filepath.Join(rig.Root(), "tests"), []string{"E2B_API_URL=" + at, "E2B_SANDBOX_URL=" + at, "E2B_API_KEY=" + s.Client.Token}
	said, _ := sdk.CombinedOutput()
	rig.Equal(t, "the SDK's output", string(said), "written needle\n\n")
	s.Sh("test -e from-sdk")
}

func TestAServerEndsItsOwnProcessesAndNoOthers(t *testing.T) {
	u := newDeveloper(t)
	s := u.serve()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	port := listener.Addr().(*net.TCPAddr).Port
	rig.Equal(t, "ports of others", s.Look().Ports, []int{})
	listener.Close()
	service := s.Declare(JSON{"port": port, "cmd": "exec /usr/bin/python3 -m http.server --bind 127.0.0.1 $PORT"})
	rig.Equal(t, "through its URL", s.Client.Get(service.URL+"/README.md").Want(200).Body, "needle\n")
	rig.Contains(t, s.Client.Call("GET", "/preview/ports", nil).Body, fmt.Sprint(`"port":`, port))

	pidOf := func(output string) int {
		pid, err := strconv.Atoi(strings.TrimSpace(output))
		rig.Check(t, err)
		return pid
	}
	orphan := pidOf(s.Sh("(trap '' TERM HUP; exec sleep 600) & echo $!"))
	timedOut := s.Exec(JSON{"cmd": "(setsid sleep 600 & echo $!); sleep 600", "timeoutSec": 2})
	rig.Eventually(t, "the timeout has ended the tree", func() bool { return !rig.Alive(pidOf(timedOut.Stdout)) })
	rig.Equal(t, "another command's process", rig.Alive(orphan), true)
	s.Stop()
	rig.Eventually(t, "the server has ended all", func() bool { return !rig.Alive(orphan) })
	s = u.serve()
	s.Client.Get(s.Look().Services[0].URL + "/README.md").Want(200)
}
