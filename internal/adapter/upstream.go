package adapter

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/boxgate/boxgate/internal/client"
	"github.com/boxgate/boxgate/internal/problem"
)

const protocolVersion = "2025-11-25"

// An upstream is the gateway's MCP face. That keeps no sessions, so each call is one
// POST, and closing it cancels the call. The SDK's client would hide the gateway's
// own errors, and whether a request has left at all.
type upstream struct {
	gateway client.Client
	wait    time.Duration
}

func (u upstream) instructions(ctx context.Context) (string, error) {
	var result mcp.InitializeResult
	err := u.look(ctx, "initialize", &mcp.InitializeParams{ProtocolVersion: protocolVersion, ClientInfo: implementation, Capabilities: &mcp.ClientCapabilities{}}, &result)
	return result.Instructions, err
}

func (u upstream) listTools(ctx context.Context) ([]*mcp.Tool, error) {
	var result mcp.ListToolsResult
	err := u.look(ctx, "tools/list", &mcp.ListToolsParams{}, &result)
	return result.Tools, err
}

// look makes a call that is answered at once, and changes nothing.
func (u upstream) look(ctx context.Context, method string, params, result any) error {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	err := u.call(ctx, method, params, result, func(*mcp.ProgressNotificationParams) {})
	if err != nil && ctx.Err() != nil {
		return problem.Unavailable.New("Nothing ran. Try again.", "the gateway at %s has not answered in %v", u.gateway.Endpoint, lookTimeout)
	}
	return err
}

func (u upstream) call(ctx context.Context, method string, params, result any, progress func(*mcp.ProgressNotificationParams)) error {
	path := "/mcp"
	if u.gateway.Box != "" {
		path = client.InBox + path
	}
	reply, err := u.gateway.Open(ctx, client.Request{
		Method: http.MethodPost, Path: path,
		Body: map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": params},
		Header: http.Header{
			"Accept":               {"application/json, text/event-stream"},
			"Mcp-Protocol-Version": {protocolVersion},
			"Boxgate-Wait-Sec":     {fmt.Sprint(int(u.wait.Seconds()))},
		},
	})
	if err != nil {
		return err
	}
	defer reply.Close()
	isStream := strings.HasPrefix(reply.ContentType, "text/event-stream")
	for lines := bufio.NewReader(reply); ; {
		line, readErr := lines.ReadBytes('\n') // the gateway writes each message on one
		if isStream {
			line = bytes.TrimPrefix(line, []byte("data:"))
		}
		switch message, _ := jsonrpc.DecodeMessage(line); message := message.(type) {
		case *jsonrpc.Response:
			if message.Error != nil {
				return message.Error
			}
			return json.Unmarshal(message.Result, result)
		case *jsonrpc.Request:
			var note mcp.ProgressNotificationParams
			if message.Method == "notifications/progress" && json.Unmarshal(message.Params, &note) == nil {
				progress(&note)
			}
		}
		if readErr != nil {
			return client.ErrBrokenOff(readErr)
		}
	}
}
