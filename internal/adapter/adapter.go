// Package adapter is boxgate mcp: an MCP server on stdio that passes on a
// gateway's tools, and adds those that need this machine's files.
package adapter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/boxgate/boxgate/internal/client"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/version"
)

const (
	// lookTimeout keeps a gateway that hangs from using up the time that a host gives a server to start.
	lookTimeout = 3 * time.Second
	lookEvery   = time.Second

	localInstructions = "A box does not see this machine's files: sandbox_sync sends them, and sandbox_pull fetches the box's."
)

var implementation = &mcp.Implementation{Name: "boxgate", Version: version.String()}

// Options say how an adapter serves its host.
type Options struct {
	Wait         time.Duration // how long the host can bear a call to take
	NoLocalFiles bool          // leave out the tools that reach this machine's files
	Journal      string        // the file that [FollowJournal] reads, if any
}

type adapter struct {
	upstream
	journal journal
	server  *mcp.Server

	mu    sync.Mutex           // guards tools, and keeps the server's in step with them
	tools map[string]*mcp.Tool // the gateway's; nil until it has answered
}

// Serve runs until the host closes stdin.
func Serve(ctx context.Context, gateway client.Client, o Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a := &adapter{upstream: upstream{gateway, o.Wait}, journal: journal(o.Journal)}
	instructions, err := a.instructions(ctx)
	var offered []localTool
	if !o.NoLocalFiles {
		offered, instructions = localTools, strings.TrimSpace(instructions+" "+localInstructions)
	}
	a.server = mcp.NewServer(implementation, &mcp.ServerOptions{
		Instructions: instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}},
	})
	for _, t := range offered {
		a.server.AddTool(t.describe(gateway.Box != ""), t.handler(gateway))
	}
	a.server.AddReceivingMiddleware(a.withFreshTools)
	if err == nil {
		err = a.refresh(ctx)
	}
	if problem.Is(err, problem.Unauthenticated) {
		return err
	} else if err != nil {
		slog.Warn("the gateway's tools will be added when it answers", "error", err)
		go a.await(ctx)
	}
	return a.server.Run(ctx, &mcp.StdioTransport{MaxLineLength: -1}) // the gateway has the limits
}

func (a *adapter) await(ctx context.Context) {
	for ticks := time.Tick(lookEvery); ctx.Err() == nil && a.refresh(ctx) != nil; {
		<-ticks
	}
}

// refresh takes over the gateway's list of tools. The server tells its host of each change.
func (a *adapter) refresh(ctx context.Context) error {
	listed, err := a.listTools(ctx)
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	tools := map[string]*mcp.Tool{}
	for _, t := range listed {
		if schema, _ := t.InputSchema.(map[string]any); schema["type"] != "object" || isLocal(t.Name) {
			continue // AddTool would panic, or replace ours
		}
		if tools[t.Name] = t; !reflect.DeepEqual(t, a.tools[t.Name]) {
			a.server.AddTool(t, a.forward)
		}
	}
	for name := range a.tools {
		if tools[name] == nil {
			a.server.RemoveTools(name)
		}
	}
	a.tools = tools
	return nil
}

func (a *adapter) knows(name string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.tools[name] != nil || isLocal(name)
}

// withFreshTools asks the gateway before a list, and before a tool is called unknown.
func (a *adapter) withFreshTools(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		switch req := req.(type) {
		case *mcp.ListToolsRequest:
			_ = a.refresh(ctx) // the last list stands in, and a call will say what is wrong
		case *mcp.CallToolRequest:
			if req.Params != nil && !a.knows(req.Params.Name) {
				if err := a.refresh(ctx); err != nil {
					return failure(err), nil
				}
			}
		}
		return next(ctx, method, req)
	}
}

func (a *adapter) forward(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	params := &mcp.CallToolParamsRaw{Name: call.Params.Name, Arguments: call.Params.Arguments}
	token, journaled := call.Params.GetProgressToken(), a.journal != "" && slices.Contains(handOffTools, params.Name)
	if token != nil || journaled {
		params.Meta = mcp.Meta{"progressToken": cmp.Or[any](token, "journal")}
	}
	var result mcp.CallToolResult
	err := a.call(ctx, "tools/call", params, &result, func(progress *mcp.ProgressNotificationParams) {
		if journaled {
			a.journal.record(progress.Message)
		}
		if token != nil {
			_ = call.Session.NotifyProgress(ctx, progress) // a host that has left cancels the call
		}
	})
	if journaled && err == nil && ctx.Err() == nil {
		a.journal.recordResult(&result)
	}
	if _, ofProtocol := errors.AsType[*jsonrpc.Error](err); err != nil && !ofProtocol {
		return failure(err), nil
	}
	return &result, err
}

// success puts a result in one block of JSON, as the gateway does.
func success(result any) *mcp.CallToolResult {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(result) // it is strings and numbers
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text.String()}}}
}

func failure(err error) *mcp.CallToolResult {
	refusal := client.Explain(err)
	result := success(struct {
		*problem.Error
		Status int `json:"status"`
	}{refusal, refusal.GetStatus()})
	result.IsError = true
	return result
}
