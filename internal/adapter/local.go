package adapter

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/boxgate/boxgate/internal/client"
	"github.com/boxgate/boxgate/internal/dirsync"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	// mostNamed keeps the result of a first sync within what a model can take in.
	mostNamed     = 50
	progressEvery = time.Second
)

// A localTool moves files between this machine and a box.
type localTool struct {
	name, description string
	paths             map[string]string // arguments, with their descriptions
	required          []string
	move              func(context.Context, client.Mover, arguments) (dirsync.Summary, error)
}

type arguments struct {
	ID, LocalPath, Dest, Path string
	client.SyncOptions
}

var localTools = []localTool{
	{
		name: "sandbox_sync",
		description: "Copy a directory or a file from this machine into a box. It sends only what differs, so call it again after each local edit, " +
			"or if it was cut off. It leaves out .git, and what .gitignore ignores.",
		paths: map[string]string{
			"localPath": "The directory or file on this machine. Prefer an absolute path",
			"dest":      "The directory in the box that gets the directory's contents, or the file's new path. A relative one is under /work. Default: /work",
		},
		required: []string{"localPath"},
		move: func(ctx context.Context, m client.Mover, in arguments) (dirsync.Summary, error) {
			return m.Sync(ctx, in.LocalPath, in.Dest, in.SyncOptions)
		},
	},
	{
		name: "sandbox_pull",
		description: "Copy a directory or a file from a box to this machine, replacing local files that differ. It fetches only what differs, " +
			"so call it again if it was cut off. It leaves out .git and what .gitignore ignores, and lists under kept the ignored local files, " +
			"such as .env, that it did not replace. To only look at a file, use sandbox_read.",
		paths: map[string]string{
			"path":      "The directory or file in the box. A relative one is under /work",
			"localPath": "The directory on this machine that gets the directory's contents, or the file's new path. Prefer an absolute path",
		},
		required: []string{"path", "localPath"},
		move: func(ctx context.Context, m client.Mover, in arguments) (dirsync.Summary, error) {
			return m.Pull(ctx, in.Path, in.LocalPath, in.SyncOptions)
		},
	},
}

func isLocal(name string) bool {
	return slices.ContainsFunc(localTools, func(t localTool) bool { return t.name == name })
}

type property struct {
	Type        string `json:"type"`
	Description string `json:"description"`
}

// takes returns the tool's arguments. An adapter that is bound to a box takes no id.
func (t localTool) takes(bound bool) (properties map[string]property, required []string) {
	properties = map[string]property{
		"includeIgnored": {"boolean", "Also copy, and replace, what .gitignore ignores"},
		"delete":         {"boolean", "Also delete what the source lacks, unless .gitignore ignores it"},
		"dryRun":         {"boolean", "Change nothing, and say what would be done"},
	}
	for name, description := range t.paths {
		properties[name] = property{"string", description}
	}
	if bound {
		return properties, t.required
	}
	properties["id"] = property{"string", "The box's id"}
	return properties, append([]string{"id"}, t.required...)
}

func (t localTool) describe(bound bool) *mcp.Tool {
	properties, required := t.takes(bound)
	return &mcp.Tool{Name: t.name, Description: t.description, InputSchema: map[string]any{"type": "object", "properties": properties, "required": required}}
}

// parse refuses a name that it does not know: a misspelt dryRun must not change files.
func (t localTool) parse(raw json.RawMessage, bound bool) (in arguments, _ error) {
	properties, required := t.takes(bound)
	hint, _ := json.Marshal(slices.Sorted(maps.Keys(properties))) // strings always encode
	invalid := func(format string, args ...any) error {
		return problem.Invalid.New("The arguments are "+string(hint)+".", format, args...)
	}
	var given map[string]any
	if err := cmp.Or(json.Unmarshal(raw, &given), json.Unmarshal(raw, &in)); err != nil && len(raw) > 0 {
		return in, invalid("the arguments do not fit: %v", err)
	}
	for name := range given {
		if _, known := properties[name]; !known && name != "id" { // models give the id to every tool
			return in, invalid("%.40s: there is no such argument", name)
		}
	}
	for _, name := range required {
		if given[name] == nil || given[name] == "" {
			return in, invalid("%s: it is missing", name)
		}
	}
	return in, nil
}

func (t localTool) handler(gateway client.Client) mcp.ToolHandler {
	return func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		summary, err := t.run(ctx, gateway, call)
		if err != nil {
			return failure(err), nil
		}
		first := func(paths []string) []string { return append([]string{}, paths[:min(len(paths), mostNamed)]...) }
		return success(map[string]any{
			"sent": first(summary.Sent), "sentCount": len(summary.Sent), "bytes": summary.Bytes,
			"removed": first(summary.Removed), "removedCount": len(summary.Removed),
			"kept": first(summary.Kept), "keptCount": len(summary.Kept),
		}), nil
	}
}

func (t localTool) run(ctx context.Context, gateway client.Client, call *mcp.CallToolRequest) (dirsync.Summary, error) {
	in, err := t.parse(call.Params.Arguments, gateway.Box != "")
	if err != nil {
		return dirsync.Summary{}, err
	}
	gateway.Box = cmp.Or(gateway.Box, in.ID)
	mover, err := gateway.NewMover(ctx, reportProgress(ctx, call))
	if err != nil {
		return dirsync.Summary{}, err
	}
	return t.move(ctx, mover, in)
}

// reportProgress tells the host now and then, and only of more than before, as MCP demands.
func reportProgress(ctx context.Context, call *mcp.CallToolRequest) func(done, total int64) {
	var mu sync.Mutex // guards the two below: a request's body is read by another goroutine
	var toldAt time.Time
	var told int64
	token := call.Params.GetProgressToken()
	return func(done, total int64) {
		mu.Lock()
		defer mu.Unlock()
		if token == nil || done <= told || time.Since(toldAt) < progressEvery {
			return
		}
		told, toldAt = done, time.Now()
		_ = call.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ // a host that has left cancels the call
			ProgressToken: token, Progress: float64(done), Total: float64(total), Message: "bytes copied",
		})
	}
}
