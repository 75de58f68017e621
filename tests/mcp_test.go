package tests

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/boxgate/boxgate/tests/rig"
)

// protocols are the latest, which has no sessions, and the last that had them.
var protocols = []string{"", "2025-11-25"}

func TestAnAgentsDayOverMCP(t *testing.T) {
	g := start(t, rig.Options{})
	for _, protocol := range protocols {
		m := rig.ConnectMCP(t, g.As("agent", "").MCPAt("/mcp"), protocol)
		var b rig.Status
		m.Tool("sandbox_start", JSON{"name": "day", "env": nil}).Want(200).Into(&b)
		in := func(tool string, args JSON) rig.Reply {
			args["id"] = b.ID
			return m.Tool(tool, args)
		}
		in("sandbox_secrets", JSON{"action": "set", "name": "API_KEY", "value": secretValue}).Want(200)
		in("sandbox_write", JSON{"path": "a.txt", "content": "<one>\n"}).Want(200)
		rig.Contains(t, in("sandbox_edit", JSON{"path": "a.txt", "oldString": "one", "newString": "two"}).Want(200).Body, "+<two>")
		rig.Contains(t, in("sandbox_exec", JSON{"cmd": "cat a.txt; echo $API_KEY", "secrets": []string{"API_KEY"}}).Body, `<two>\n[secret API_KEY]`)
		rig.Contains(t, in("sandbox_exec", JSON{"cmd": "seq 1000000"}).Body, "bytes left out")
		rig.Contains(t, in("sandbox_batch", JSON{"calls": []JSON{{"tool": "bash", "arguments": JSON{"command": "seq 100000"}}}}).Body, "bytes left out")
		var service rig.Service
		in("sandbox_wire", rig.App("app", 5173)).Want(200).Into(&service)
		rig.Contains(t, in("sandbox_procs", JSON{"action": "port", "port": 5173}).Body, `"listening":true`)
		g.Get(service.URL).Want(200)

		g.Signal(syscall.SIGKILL)
		g.Run()
		in("sandbox_exec", JSON{"cmd": `printf '\x89PNG\r\n\x1a\n' > a.png`}).Want(200)
		picture, err := m.CallTool(t.Context(), &mcp.CallToolParams{Name: "sandbox_read", Arguments: JSON{"id": b.ID, "path": "a.png"}})
		rig.Check(t, err)
		rig.Equal(t, "picture", picture.Content[1].(*mcp.ImageContent).MIMEType, "image/png")

		in("sandbox_exec", JSON{"command": "true"}).WantError(400, "invalid", "command")
		in("sandbox_procs", JSON{"action": "kill"}).WantError(400, "invalid", "stop")
		in("sandbox_procs", JSON{"execId": 15}).WantError(400, "invalid", "action: it is missing")
		in("sandbox_procs", JSON{"action": "logs", "execId": 99999}).WantError(404, "not_found", "99999")
		in("sandbox_grep", JSON{"pattern": "x", "exclude": []string{"*.js"}}).WantError(400, "invalid", "glob")
		in("sandbox_wire", JSON{"action": "remove", "name": "app"}).Want(200)
		rig.Contains(t, m.Tool("sandbox_list", nil).Body, b.ID)
		in("sandbox_stop", JSON{}).Want(200)
		in("sandbox_ls", JSON{}).WantError(410, "box_stopped")
	}
}

func TestMCPUnderABoxReachesThatBoxAlone(t *testing.T) {
	g := start(t, rig.Options{})
	own, other := g.NewBox(nil), g.NewBox(nil)
	m := rig.ConnectMCP(t, g.MCPAt("/v1/boxes/"+own.ID+"/mcp"), "")
	rig.Contains(t, m.Tool("sandbox_exec", JSON{"cmd": "echo $BOXGATE_BOX", "id": other.ID}).Body, own.ID)
	for tool, err := range m.Tools(t.Context(), nil) {
		rig.Check(t, err)
		rig.Lacks(t, tool.Name, "sandbox_start", "git_push")
		rig.Equal(t, "id in "+tool.Name, tool.InputSchema.(JSON)["properties"].(JSON)["id"], nil)
	}
	rig.ConnectMCP(t, g.As("human", "").MCPAt("/mcp"), "").Tool("sandbox_exec", JSON{"id": own.ID, "cmd": "true"}).WantError(403, "forbidden")
	rig.ConnectMCP(t, g.As("agent", "others").MCPAt("/mcp"), "").Tool("sandbox_ls", JSON{"id": own.ID}).WantError(404, "not_found")
	g.Fetch("POST", g.URL+"/mcp", "{}").WantError(401, "unauthenticated")
	g.Call("POST", "/mcp", "{}", "Origin", "http://example.test").WantError(403, "forbidden")
}

func TestACallThatOutlastsItsClientGivesAHandle(t *testing.T) {
	g := start(t, rig.Options{Boxgate: "spawn prompt touch"})
	b := g.NewBox(nil)
	m := rig.ConnectMCP(t, g.MCPAt("/v1/boxes/"+b.ID+"/mcp", "Boxgate-Wait-Sec", "1"), "")
	var job rig.Result
	m.Tool("sandbox_exec", JSON{"cmd": "echo >> runs; until test -e go; do sleep 0.05; done; echo done"}).Want(200).Into(&job)
	rig.Equal(t, "code", job.ExitCode, nil)

	var pending struct{ CallID string }
	m.Tool("sandbox_exec", JSON{"cmd": "touch go"}).Want(200).Into(&pending)
	rig.ConnectMCP(t, g.As("agent", "").MCPAt("/mcp"), "").Tool("sandbox_wait", JSON{"callId": pending.CallID}).WantError(404, "not_found")
	g.Answer("approve", nil)
	rig.Eventually(t, "the held call has ended", func() bool {
		return strings.Contains(m.Tool("sandbox_wait", JSON{"callId": pending.CallID}).Want(200).Body, `"execId"`)
	})
	rig.Eventually(t, "the first has its result", func() bool {
		return strings.Contains(m.Tool("sandbox_procs", JSON{"action": "wait", "execId": job.ExecID}).Body, `"exitCode":0,"timedOut":false,"stdout":"done\n"`)
	})
	rig.Equal(t, "runs", b.Sh("wc -l < runs"), "1\n")
}

func TestALongCallReportsProgressAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	for _, protocol := range protocols {
		t.Run("protocol "+protocol, func(t *testing.T) {
			g := start(t, rig.Options{Boxgate: "spawn prompt touch"})
			b := g.NewBox(nil)
			m := rig.ConnectMCP(t, g.MCPAt("/mcp", "Boxgate-Wait-Sec", "600"), protocol)
			ctx, cancel := context.WithCancel(t.Context())
			ended := rig.Later(func() error {
				_, err := m.CallTool(ctx, &mcp.CallToolParams{Meta: mcp.Meta{"progressToken": 1}, Name: "sandbox_exec", Arguments: JSON{"id": b.ID, "cmd": "touch ran"}})
				return err
			})
			rig.Contains(t, <-m.Progress, "still going")
			cancel()
			rig.Equal(t, "error", ended(), context.Canceled)
			rig.Eventually(t, "nobody is asked any more", func() bool { return len(g.Approvals()) == 0 })
			rig.Equal(t, "files", b.Sh("ls"), "")
		})
	}
}

// The other scenarios need a server with the suite's own tools, prompts and resources.
func TestMCPConformance(t *testing.T) {
	g := start(t, rig.Options{})
	gateway, err := url.Parse(g.URL)
	rig.Check(t, err)
	// The suite sends no token, and tries DNS rebinding only at an address that it knows for this machine's.
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(gateway)
		r.Out.Header.Set("Authorization", "Bearer "+g.Token)
		if r.In.Header.Get("Origin") == "http://"+r.In.Context().Value(http.LocalAddrContextKey).(net.Addr).String() {
			r.Out.Header.Set("Origin", g.URL)
		}
	}})
	defer front.Close()
	for _, scenario := range []string{"server-initialize", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"} {
		suite := exec.Command(rig.Need(t, "node"), rig.NodeModules(t)+"/.bin/conformance", "server", "--url", front.URL+"/mcp", "--scenario", scenario)
		suite.Dir, suite.Env = t.TempDir(), []string{}
		output, err := suite.CombinedOutput()
		rig.Contains(t, string(output), "0 failed")
		rig.Check(t, err)
	}
}

func parallelSandbox(t *testing.T, g rig.Client) rig.MCP {
	t.Helper()
	adapter := exec.Command(rig.Need(t, "node"), rig.NodeModules(t)+"/parallelsandbox-mcp/index.mjs")
	adapter.Env = []string{
		"PATH=" + os.Getenv("PATH"), "PARALLELSANDBOX_API_KEY=" + g.Token, "PARALLELSANDBOX_API_URL=" + g.URL, "PARALLELSANDBOX_MCP_URL=" + g.URL + "/mcp",
	}
	return rig.ConnectMCP(t, &mcp.CommandTransport{Command: adapter}, "")
}

func TestThePublishedAdapterWorks(t *testing.T) {
	g := start(t, rig.Options{})
	m, local := parallelSandbox(t, g.Client), t.TempDir()
	var b rig.Status
	m.Tool("sandbox_start", JSON{"name": "adapter"}).Want(200).Into(&b)
	writeFile(t, local+"/a.txt", "one\n")
	m.Tool("sandbox_sync", JSON{"id": b.ID, "localPath": local, "dest": "app"}).Want(200)
	rig.Contains(t, m.Tool("sandbox_exec", JSON{"id": b.ID, "cmd": "mkdir app/out; tee app/out/b.txt < app/a.txt"}).Want(200).Body, `"stdout":"one\n"`)
	m.Tool("sandbox_pull", JSON{"id": b.ID, "path": "app/out", "localPath": local + "/dir"}).Want(200)
	m.Tool("sandbox_pull", JSON{"id": b.ID, "path": "app/out/b.txt", "localPath": local + "/file"}).Want(200)
	for _, name := range []string{"/dir/b.txt", "/file"} {
		content, err := os.ReadFile(local + name)
		rig.Check(t, err)
		rig.Equal(t, name, string(content), "one\n")
	}
}
