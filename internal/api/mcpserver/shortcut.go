package mcpserver

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The SDK makes a session for each request, and decodes it several times, which
// costs more than a small operation. So the usual call of a tool is answered
// here. Anything unusual is left to the SDK.

const (
	jsonType   = "application/json"
	eventsType = "text/event-stream"
)

// sessionlessVersion of the protocol has no handshake, so each message says who sends it.
const sessionlessVersion = "2026-07-28"

var sessionVersions = []string{"", "2025-03-26", "2025-06-18", "2025-11-25"}

var usualID = regexp.MustCompile(`^(".*"|[0-9]{1,15})$`)

// A message is as much of a request as the server reads itself.
type message struct {
	JSONRPC, Method string
	ID              json.RawMessage
	Params          struct {
		Name                 string
		Arguments, RequestID json.RawMessage
		Meta                 map[string]any `json:"_meta"`
	}
}

func (m *message) progressToken() any { return m.Params.Meta["progressToken"] }

func (m *message) isUsualCall(r *http.Request) bool {
	accept := r.Header.Get("Accept")
	return m.JSONRPC == "2.0" && m.Method == "tools/call" && usualID.Match(m.ID) && m.fitsVersion(r.Header) && r.Method == http.MethodPost &&
		r.Header.Get("Content-Type") == jsonType && strings.Contains(accept, jsonType) && strings.Contains(accept, eventsType)
}

func (m *message) fitsVersion(h http.Header) bool {
	version, stated := h.Get("Mcp-Protocol-Version"), m.Params.Meta[mcp.MetaKeyProtocolVersion]
	if version != sessionlessVersion {
		return stated == nil && slices.Contains(sessionVersions, version)
	}
	_, hasCapabilities := m.Params.Meta[mcp.MetaKeyClientCapabilities].(map[string]any)
	return stated == version && hasCapabilities && h.Get("Mcp-Method") == m.Method && h.Get("Mcp-Name") == m.Params.Name
}

// shortcut answers with JSON, unless there is progress to send first.
func (s *Server) shortcut(w http.ResponseWriter, r *request, find finder, m *message) {
	contentType, frame := jsonType, "%s"
	send := func(fields map[string]any) {
		fields["jsonrpc"] = "2.0"
		encoded, _ := json.Marshal(fields) // all of it came from JSON, or is text
		w.Header().Set("Content-Type", contentType)
		fmt.Fprintf(w, frame, encoded)
	}
	result, err := s.await(r, find, m.Params.Arguments, m.progressToken(), func(progress *mcp.ProgressNotificationParams) {
		contentType, frame = eventsType, "event: message\ndata: %s\n\n"
		send(map[string]any{"method": "notifications/progress", "params": progress})
		_ = http.NewResponseController(w).Flush() // a client that has left cancels the call
	})
	if err != nil {
		const cancelled = -32800
		send(map[string]any{"id": m.ID, "error": map[string]any{"code": cancelled, "message": err.Error()}})
		return
	}
	reply := map[string]any{"content": result.Content}
	if result.IsError {
		reply["isError"] = true
	}
	if m.Params.Meta[mcp.MetaKeyProtocolVersion] != nil {
		reply["resultType"], reply["_meta"] = "complete", mcp.Meta{mcp.MetaKeyServerInfo: implementation}
	}
	send(map[string]any{"id": m.ID, "result": reply})
}
