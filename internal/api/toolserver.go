package api

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/problem"
)

// This file is the tool-server face: the tools of one box by name, one at a time or in a batch.

const toolPattern = "POST /v1/boxes/{id}/api/tools/{name}"

// BoxTools returns the tool server's tools by name.
func BoxTools() map[string]Operation {
	return map[string]Operation{
		"read": readFile, "write": writeFile, "edit": editFile, "ls": listFiles, "glob": globFiles, "grep": grepFiles,
		"stat": statFile, "mkdir": makeDir, "move": moveFile, "remove": removeFile,
		"bash": bashTool, "batch": batch(), "git_push": gitPush,
		"files_upload": uploadTool, "files_download": downloadTool, "files_link": createLink,
		"pty_create": ptyCreate, "pty_send_input": ptyInput, "pty_read_output": ptyOutput, "pty_resize": ptyResize, "pty_kill": ptyKill,
		"preview_url":  declareService,
		"secrets_list": listSecrets, "secrets_set": setSecret, "secrets_import": importSecrets, "secrets_delete": deleteSecret, "secrets_give": giveSecrets,
		"add_mcp_servers": addMCPServers, "remove_mcp_servers": removeMCPServers, "list_mcp_servers": listMCPServers,
		"list_mcp_tools": listMCPTools, "call_mcp_tool": callMCPTool, "mcporter": runMcporter,
	}
}

// A ToolResult is a tool's result, or its error.
type ToolResult struct {
	Success bool         `json:"success"`
	Result  any          `json:"result,omitempty"`
	Error   string       `json:"error,omitempty"`
	Code    problem.Code `json:"code,omitempty"`
	Hint    string       `json:"hint,omitempty"`
	Status  int          `json:"status,omitempty" doc:"The HTTP status of the error"`
}

func failure(e *problem.Error) ToolResult {
	return ToolResult{Error: e.Message, Code: e.Code, Hint: e.Hint, Status: e.GetStatus()}
}

func (g *Gateway) callTool(ctx context.Context, who auth.Identity, boxID, name string, args Args) (any, error) {
	tools := BoxTools()
	op, known := tools[strings.ReplaceAll(name, "-", "_")]
	if !known {
		return nil, problem.NotFound.New("The tools are "+strings.Join(slices.Sorted(maps.Keys(tools)), ", ")+".", "there is no tool %.40q", name)
	}
	if _, err := g.Fleet.Find(who.Team, boxID); err != nil {
		return nil, err
	}
	inBox := Args{}
	if maps.Copy(inBox, args); op.Schema().Properties["id"] != nil {
		inBox["id"] = boxID
	}
	return op.Call(ctx, g, who, inBox, nil)
}

func (r *rest) serveTool(w http.ResponseWriter, req *http.Request) error {
	var args Args
	body, err := r.ReadBulky(req)
	if err == nil && len(body) > 0 && unmarshal(body, &args) != nil {
		err = problem.Invalid.New("Send the tool's arguments.", "the body is not a JSON object in UTF-8")
	}
	if err != nil {
		return err
	}
	result, err := r.callTool(req.Context(), Caller(req.Context()), req.PathValue("id"), req.PathValue("name"), args)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_ = marshal(w, ToolResult{Success: true, Result: result}) // a client that has left needs no answer
	return nil
}

// maxBatchResults is in bytes.
const maxBatchResults = 16 << 20

// BatchRequest is calls of the tool server's tools.
type BatchRequest struct {
	Calls       []BatchCall `json:"calls" minItems:"1" maxItems:"100" doc:"They run in order"`
	StopOnError bool        `json:"stopOnError,omitempty" doc:"Stop at the first that fails, or whose command exits with a code other than 0"`
	OutputLimit
}

// A BatchCall is one of them.
type BatchCall struct {
	Tool      string `json:"tool" doc:"Such as read, write, edit, ls, glob, grep, stat, mkdir, move, remove or bash"`
	Arguments Args   `json:"arguments,omitempty" doc:"The tool's own, without the box's id. bash takes command, and perhaps cwd and timeout in milliseconds"`
}

// BatchResults has a result for each call that was made.
type BatchResults struct {
	Results []ToolResult `json:"results"`
	Skipped int          `json:"skipped" doc:"How many calls were not made, after a failure or 16 MiB of results"`
}

// batch is a function since it is one of the tools that it calls.
func batch() operation[withBody[BatchRequest], BatchResults] {
	return operation[withBody[BatchRequest], BatchResults]{
		name: "batch", summary: "Call several tools in order",
		method: http.MethodPost, path: "/v1/boxes/{id}/batch",
		roles: everyone, bulky: true,
		check: func(in *withBody[BatchRequest]) error {
			if slices.ContainsFunc(in.Body.Calls, func(c BatchCall) bool { return c.Tool == "batch" }) {
				return problem.Invalid.New("Put its calls in this one.", "calls: a batch cannot hold a batch")
			}
			return nil
		},
		run: runBatch,
	}
}

func runBatch(ctx context.Context, c call, in *withBody[BatchRequest]) (all BatchResults, _ error) {
	size := 0
	for _, next := range in.Body.Calls {
		if err := c.Tokens.CheckNotRevoked(c.who); err != nil {
			return all, err
		}
		args := Args{}
		if next.Tool == "bash" {
			args["maxOutput"] = in.Body.MaxOutput
		}
		maps.Copy(args, next.Arguments)
		result, err := c.callTool(ctx, c.who, in.ID, next.Tool, args)
		outcome := ToolResult{Success: true}
		if err != nil {
			outcome = failure(problem.From(err, c.Log))
		} else if encoded, err := json.Marshal(result); err == nil {
			outcome.Result, size = json.RawMessage(encoded), size+len(encoded)
		}
		all.Results = append(all.Results, outcome)
		ran, isCommand := result.(BashResult)
		if in.Body.StopOnError && (err != nil || isCommand && ran.ExitCode != 0) || size > maxBatchResults || ctx.Err() != nil {
			break
		}
	}
	all.Skipped = len(in.Body.Calls) - len(all.Results)
	return all, nil
}
