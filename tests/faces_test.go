package tests

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/boxgate/boxgate/tests/rig"
)

// A face is one client's way to three operations. Each returns all that the client was told.
type face struct {
	run, read func(string) string
	write     func(path string, size int) string
}

func exes(n int) string { return strings.Repeat("x", n) }

// callFace is a face whose operations have names and take JSON.
func callFace(call func(name string, args JSON) rig.Reply, run, cmdField, prefix string) face {
	return face{
		run:  func(cmd string) string { return call(run, JSON{cmdField: cmd}).Body },
		read: func(path string) string { return call(prefix+"read", JSON{"path": path}).Body },
		write: func(path string, size int) string {
			return call(prefix+"write", JSON{"path": path, "content": exes(size)}).Body
		},
	}
}

func mcpFace(m rig.MCP, b rig.Box) face {
	return callFace(func(name string, args JSON) rig.Reply {
		args["id"] = b.ID
		return m.Tool(name, args)
	}, "sandbox_exec", "cmd", "sandbox_")
}

func cliCommand(b rig.Box, args ...string) *exec.Cmd {
	cmd := exec.Command(rig.Bin("boxgate"), args...)
	cmd.Env = []string{"BOXGATE_ENDPOINT=" + b.Client.URL, "BOXGATE_TOKEN=" + b.Client.Token, "BOXGATE_BOX=" + b.ID}
	return cmd
}

func printed(cmd *exec.Cmd, stdin string) string {
	cmd.Stdin = strings.NewReader(stdin)
	output, _ := cmd.CombinedOutput()
	return string(output)
}

var faces = map[string]func(t *testing.T, b rig.Box) face{
	"REST": func(_ *testing.T, b rig.Box) face {
		return callFace(func(path string, args JSON) rig.Reply { return b.Call("POST", path, args) }, "/exec", "cmd", "/fs/")
	},
	"tool server": func(_ *testing.T, b rig.Box) face {
		return callFace(func(name string, args JSON) rig.Reply { return b.Call("POST", "/api/tools/"+name, args) }, "bash", "command", "")
	},
	"batch": func(_ *testing.T, b rig.Box) face {
		return callFace(func(name string, args JSON) rig.Reply {
			return b.Call("POST", "/batch", JSON{"calls": []JSON{{"tool": name, "arguments": args}}})
		}, "bash", "command", "")
	},
	"MCP": func(t *testing.T, b rig.Box) face { return mcpFace(rig.ConnectMCP(t, b.Client.MCPAt("/mcp"), ""), b) },
	"boxgate mcp": func(t *testing.T, b rig.Box) face {
		return mcpFace(rig.ConnectMCP(t, &mcp.CommandTransport{Command: cliCommand(b, "mcp")}, ""), b)
	},
	"parallelsandbox-mcp": func(t *testing.T, b rig.Box) face { return mcpFace(parallelSandbox(t, b.Client), b) },
	"CLI": func(_ *testing.T, b rig.Box) face {
		return face{
			run:   func(cmd string) string { return printed(cliCommand(b, "bash", cmd), "") },
			read:  func(path string) string { return printed(cliCommand(b, "read", path), "") },
			write: func(path string, size int) string { return printed(cliCommand(b, "write", path), exes(size)) },
		}
	},
	"E2B": func(t *testing.T, b rig.Box) face {
		rig.NodeModules(t)
		call := func(args ...string) string {
			cmd := exec.Command(rig.Need(t, "node"), append([]string{"e2b/testdata/call.mjs", b.E2BID}, args...)...)
			at := b.Client.URL + "/e2b"
			cmd.Env = []string{"E2B_API_URL=" + at, "E2B_SANDBOX_URL=" + at, "E2B_DOMAIN=" + rig.Domain, "E2B_API_KEY=" + b.Client.Token}
			return printed(cmd, "")
		}
		return face{
			run:   func(cmd string) string { return call("run", cmd) },
			read:  func(path string) string { return call("read", path) },
			write: func(path string, size int) string { return call("write", path, itoa(size)) },
		}
	},
}

func TestEveryFaceMeetsTheSameLockPolicyCapAndAudit(t *testing.T) {
	t.Parallel()
	const limit = 2000
	for name, connect := range faces {
		t.Run(name, func(t *testing.T) {
			g := start(t, rig.Options{Boxgate: withCurious(t).Boxgate + "\nspawn deny touch\ntransfer_cap " + itoa(limit)})
			b := g.As("agent", "").NewBox(JSON{"e2b": true})
			f, human := connect(t, b), b.With(g.As("human", ""))
			b.Sh("echo key > .env")
			for _, step := range []struct {
				name   string
				before func()
				do     func() string
				want   string
			}{
				{"run", nil, func() string { return f.run("echo $((1234*5678))") }, "7006652"},
				{"write at the cap", nil, func() string { return f.write("file", limit) }, "file"},
				{"write over the cap", nil, func() string { return f.write("file", limit+1) }, "transfer_too_large"},
				{"denied command", nil, func() string { return f.run("touch denied") }, "policy_denied"},
				{"denied read", nil, func() string { return f.read(".env") }, "policy_denied"},
				{"denied write", nil, func() string { return f.write(".github/x", 1) }, "policy_denied"},
				{"run wakes", b.Freeze, func() string { return f.run("echo $((2345*6789))") }, "15920205"},
				{"write wakes", b.Freeze, func() string { return f.write("small", 9) }, "small"},
				{"read wakes", b.Freeze, func() string { return f.read("small") }, exes(9)},
				{"locked run", func() { human.Post("/takeover", JSON{}) }, func() string { return f.run("echo > locked") }, "box_taken_over"},
				{"locked write", nil, func() string { return f.write("locked", 1) }, "box_taken_over"},
				{"read under the lock", nil, func() string { return f.read("small") }, exes(9)},
			} {
				if step.before != nil {
					step.before()
				}
				if told := step.do(); !strings.Contains(told, step.want) {
					t.Errorf("%s: want %s, got %.500s", step.name, step.want, told)
				}
			}
			human.Call("DELETE", "/takeover", nil).Want(200)
			rig.Equal(t, "files", b.Sh("stat -c '%n %s' * .[a-z]*"), "file 2000\nsmall 9\n.env 4\n")
			var denied []string
			for _, entry := range g.Audit("decision=deny") {
				denied = append(denied, entry.Actor+": "+entry.Input)
			}
			rig.Equal(t, "audit", denied, []string{"a agent: upload /work/.github/x", "a agent: download /work/.env", "a agent: touch denied"})
		})
	}
}
