package tests

import (
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestMCPServersRunInABox(t *testing.T) {
	t.Parallel()
	dir := rig.NodeForBoxes(t)
	rig.GoBuild(t, nil, dir+"/counter", "./tests/testdata/counter")
	g := rig.Start(t, rig.Options{Boxgate: "spawn deny curl", Runtime: "mount " + dir})
	g.Call("PUT", "/v1/secrets/API_KEY", JSON{"value": `a "quoted" & <odd> value`}).Want(200)
	b := g.NewBox(JSON{"services": []JSON{{"name": "web", "port": 3000, "cmd": dir + "/counter 127.0.0.1:3000"}}})
	secrets := []string{"API_KEY"}
	b.Call("POST", "/mcp-servers", JSON{"mcpServers": JSON{"both": JSON{"command": "x", "url": "http://localhost"}}}).WantError(400, "invalid", "either")
	b.Post("/mcp-servers", JSON{"mcpServers": JSON{
		"piped":  JSON{"command": dir + "/counter", "secrets": secrets},
		"served": JSON{"url": "http://localhost:3000/mcp", "headers": JSON{"X-Key": "${API_KEY}"}, "secrets": secrets},
		"denied": JSON{"command": "curl"},
		"absent": JSON{"command": "no-such-program"},
	}})
	b.Call("GET", "/preview/ports/3000?waitSec=60", nil).Want(200)
	add := func(server string, by any) rig.Reply {
		return b.Call("POST", "/mcp-servers/"+server+"/call", JSON{"tool": "add", "arguments": JSON{"by": by}})
	}
	for _, server := range []string{"piped", "served"} {
		rig.Contains(t, b.Call("GET", "/mcp-servers/"+server+"/tools", nil).Want(200).Body, `"name":"add"`, `"inputSchema"`)
		add(server, 1).Want(200)
		b.Freeze()
		rig.Contains(t, add(server, 2).Want(200).Body, "total 3, key of 24: [secret API_KEY]")
		b.Call("POST", "/mcp-servers/"+server+"/call", JSON{"tool": "subtract"}).WantError(400, "invalid", "subtract")
	}
	add("denied", 1).WantError(403, "policy_denied")
	add("absent", 1).WantError(502, "no_answer", "no-such-program")
	add("unknown", 1).WantError(404, "not_found")
	add("piped", -1).WantError(502, "no_answer", "cannot count down")
	rig.Eventually(t, "it has started again", func() bool { return add("piped", 0).Status == 200 })
	g.Signal(syscall.SIGKILL)
	g.Run()
	rig.Contains(t, add("piped", 5).Want(200).Body, "total 5")
	rig.Equal(t, "counters after a restart", b.Sh("grep -lx counter /proc/*/comm 2>/dev/null | wc -l"), "2\n")

	mcporter := func(args ...string) (result rig.Result) {
		b.Call("POST", "/mcporter", JSON{"args": args}).Want(200).Into(&result)
		return result
	}
	rig.Contains(t, mcporter("list").Stderr, "npm install")
	b.Sh("ln -s " + dir + "/node_modules")
	rig.Contains(t, mcporter("call", "piped.add", "by=7").Stdout, "total 7, key of 24: [secret API_KEY]")
	rig.Contains(t, mcporter("call", "served.add", "by=1").Stdout, "total 4, key of 24")

	rig.Lacks(t, b.Call("DELETE", "/mcp-servers?names=piped,denied", nil).Want(200).Body, "piped", "denied")
	rig.Equal(t, "counters after a removal", b.Sh("grep -lx counter /proc/*/comm 2>/dev/null | wc -l"), "1\n")
}
