package bench

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

// A face is one way to ask for the same operation, and a part of its answer.
type face struct {
	name, path, body string
	header           []string
	want             string
}

func BenchmarkFaces(b *testing.B) {
	options := withGuard()
	options.Boxgate += "\negress default deny"
	g := rig.Start(b, options)
	var sandbox struct{ SandboxID, EnvdAccessToken string }
	g.Fetch("POST", g.URL+"/e2b/v2/sandboxes", nil, "X-API-KEY", g.Token).Want(201).Into(&sandbox)
	id, _, _ := strings.Cut(sandbox.SandboxID, "-")

	box, bearer := "/v1/boxes/"+id, []string{"Authorization", "Bearer " + g.Token}
	mcp := func(version, tool, argument, want string) face {
		var meta string
		if version == "2026-07-28" {
			meta = fmt.Sprintf(`"io.modelcontextprotocol/protocolVersion":%q,"io.modelcontextprotocol/clientCapabilities":{}`, version)
		}
		return face{"MCP " + version, "/mcp",
			fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"_meta":{%s},"name":%q,"arguments":{"id":%q,%s}}}`, meta, tool, id, argument),
			append([]string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream",
				"Mcp-Protocol-Version", version, "Mcp-Method", "tools/call", "Mcp-Name", tool}, bearer...), want}
	}
	e2b := func(contentType string) []string {
		return []string{"Content-Type", contentType, "E2b-Sandbox-Id", sandbox.SandboxID, "X-Access-Token", sandbox.EnvdAccessToken}
	}
	const start = `{"process":{"cmd":"/bin/bash","args":["-l","-c","true"]}}`

	takeTurns(b, g, "stat", 3000, []face{
		{"REST", box + "/fs/stat", `{"path":"."}`, bearer, "directory"},
		{"tool server", box + "/api/tools/stat", `{"path":"."}`, bearer, "directory"},
		mcp("2025-11-25", "sandbox_stat", `"path":"."`, "directory"),
		mcp("2026-07-28", "sandbox_stat", `"path":"."`, "directory"),
		{"E2B", "/e2b/filesystem.Filesystem/Stat", `{"path":"."}`, e2b("application/json"), "DIRECTORY"},
	})
	takeTurns(b, g, "true", 400, []face{
		{"REST", box + "/exec", `{"cmd":"true"}`, bearer, `"exitCode":0`},
		{"tool server", box + "/api/tools/bash", `{"command":"true"}`, bearer, `"exitCode":0`},
		mcp("2025-11-25", "sandbox_exec", `"cmd":"true"`, `\"exitCode\":0`),
		mcp("2026-07-28", "sandbox_exec", `"cmd":"true"`, `\"exitCode\":0`),
		{"E2B", "/e2b/process.Process/Start", string(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(start)))) + start,
			append(e2b("application/connect+json"), "Connect-Timeout-Ms", "60000"), `"exitCode":0`},
	})
}

// takeTurns compares each face with the first. The order changes, since a call leaves work for the next.
func takeTurns(b *testing.B, g *rig.Gateway, operation string, turns int, faces []face) {
	times := make([][]float64, len(faces))
	for range turns {
		for _, i := range rand.Perm(len(faces)) {
			f := faces[i]
			req, reply := g.Request("POST", g.URL+f.path, f.body, f.header...), rig.Reply{}
			times[i] = append(times[i], milliseconds(func() { reply = g.Send(req) }))
			if !strings.Contains(reply.Body, f.want) {
				b.Fatalf("%s through %s: %d %s", operation, f.name, reply.Status, reply.Body)
			}
		}
	}
	for i, f := range faces {
		report(b, "%s through %-14s %.3f ms: %.2f times %s", operation, f.name, median(times[i]), median(times[i])/median(times[0]), faces[0].name)
	}
}
