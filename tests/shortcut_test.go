package tests

import (
	"encoding/json"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

// A parameter in Content-Type is enough to make a call go through the MCP SDK.
func TestMCPShortcutAnswersAsTheSDKDoes(t *testing.T) {
	g := start(t, rig.Options{Boxgate: "egress default deny"})
	b := g.NewBox(nil)
	b.Upload("a.png", "\x89PNG\r\n\x1a\n").Want(200)
	const newest = "2026-07-28"
	stated := JSON{"io.modelcontextprotocol/protocolVersion": newest, "io.modelcontextprotocol/clientCapabilities": JSON{}}
	for _, version := range []string{"", "2025-06-18", "2025-11-25", newest, "2001-01-01"} {
		for _, meta := range []JSON{{}, stated} {
			for _, c := range []struct {
				id        any
				tool      string
				arguments any
			}{
				{1, "sandbox_stat", JSON{"id": b.ID, "path": "."}},
				{"a", "sandbox_read", JSON{"id": b.ID, "path": "a.png"}},
				{2, "sandbox_stat", JSON{"id": b.ID, "path": "missing"}},
				{3, "sandbox_stat", "text"},
				{4, "sandbox_wait", nil},
				{5, "unknown", JSON{}},
				{true, "sandbox_stat", JSON{}},
			} {
				var answers []JSON
				for _, contentType := range []string{"application/json", "application/json; charset=utf-8"} {
					reply := g.Call("POST", "/mcp",
						JSON{"jsonrpc": "2.0", "id": c.id, "method": "tools/call", "params": JSON{"name": c.tool, "arguments": c.arguments, "_meta": meta}},
						"Content-Type", contentType, "Accept", "application/json, text/event-stream",
						"Mcp-Protocol-Version", version, "Mcp-Method", "tools/call", "Mcp-Name", c.tool)
					answer := JSON{"status": reply.Status, "type": reply.Header.Get("Content-Type")}
					if json.Unmarshal([]byte(reply.Body), &answer) != nil {
						answer["text"] = reply.Body
					}
					answers = append(answers, answer)
				}
				rig.Equal(t, version+" "+c.tool, answers[0], answers[1])
			}
		}
	}
}
