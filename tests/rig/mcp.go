package rig

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// An MCP is a session of the official Go client.
type MCP struct {
	*mcp.ClientSession
	t testing.TB
	// Progress has the messages of the progress notifications.
	Progress chan string
}

// ConnectMCP opens a session until the test ends. An empty protocol version is the latest.
func ConnectMCP(t testing.TB, transport mcp.Transport, version string) MCP {
	t.Helper()
	m := MCP{t: t, Progress: make(chan string, 1000)}
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) { m.Progress <- req.Params.Message },
	})
	var err error
	m.ClientSession, err = client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	Check(t, err)
	t.Cleanup(func() { m.Close() })
	return m
}

// MCPAt returns the way to an MCP endpoint of the gateway. header is names and values in turn.
func (c Client) MCPAt(path string, header ...string) mcp.Transport {
	adding := headerAdder{c.HTTP.Transport, append(header, "Authorization", "Bearer "+c.Token)}
	return &mcp.StreamableClientTransport{Endpoint: c.URL + path, HTTPClient: &http.Client{Transport: adding}}
}

type headerAdder struct {
	next   http.RoundTripper
	header []string
}

func (a headerAdder) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for i := 0; i < len(a.header); i += 2 {
		req.Header.Set(a.header[i], a.header[i+1])
	}
	return a.next.RoundTrip(req)
}

// Tool calls a tool, and gives its text as a reply, with the status that an error names.
func (m MCP) Tool(name string, args JSON) Reply {
	m.t.Helper()
	result, err := m.CallTool(m.t.Context(), &mcp.CallToolParams{Name: name, Arguments: args})
	Check(m.t, err)
	reply := Reply{t: m.t, request: name, Status: http.StatusOK, Body: result.Content[0].(*mcp.TextContent).Text}
	if result.IsError {
		var refusal struct{ Status int }
		_ = json.Unmarshal([]byte(reply.Body), &refusal) // another adapter's own errors are plain text
		reply.Status = refusal.Status
	}
	return reply
}
