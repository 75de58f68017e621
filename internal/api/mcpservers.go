package api

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/boxmcp"
	"github.com/boxgate/boxgate/internal/shellword"
)

// MCPServers are a box's, in the form of the usual mcp.json.
type MCPServers struct {
	MCPServers map[string]box.MCPServer `json:"mcpServers" doc:"By name"`
}

func (c call) mcpServers() MCPServers {
	list := MCPServers{map[string]box.MCPServer{}}
	maps.Copy(list.MCPServers, c.box.MCPServers())
	return list
}

var listMCPServers = operation[BoxRef, MCPServers]{
	name: "listMCPServers", summary: "List a box's MCP servers",
	method: http.MethodGet, path: "/v1/boxes/{id}/mcp-servers",
	roles: everyone,
	run: func(_ context.Context, c call, _ *BoxRef) (MCPServers, error) {
		return c.mcpServers(), c.box.CheckNotStopped()
	},
}

var addMCPServers = operation[withBody[MCPServers], MCPServers]{
	name: "addMCPServers", summary: "Add or replace MCP servers, which start when they are first used",
	method: http.MethodPost, path: "/v1/boxes/{id}/mcp-servers",
	roles: agents, changes: always[withBody[MCPServers]],
	run: func(_ context.Context, c call, in *withBody[MCPServers]) (MCPServers, error) {
		before := c.box.MCPServers()
		if err := c.box.AddMCPServers(in.Body.MCPServers); err != nil {
			return MCPServers{}, err
		}
		for name := range in.Body.MCPServers {
			if _, replaced := before[name]; replaced {
				c.Hub.End(c.box, name)
			}
		}
		return c.mcpServers(), nil
	},
}

type removeServersInput struct {
	BoxRef
	Names []string `query:"names" required:"true" maxItems:"32" doc:"The servers' names"`
}

var removeMCPServers = operation[removeServersInput, MCPServers]{
	name: "removeMCPServers", summary: "Remove MCP servers, and end their commands",
	method: http.MethodDelete, path: "/v1/boxes/{id}/mcp-servers",
	roles: agents, changes: always[removeServersInput],
	run: func(_ context.Context, c call, in *removeServersInput) (MCPServers, error) {
		if err := c.box.RemoveMCPServers(in.Names); err != nil {
			return MCPServers{}, err
		}
		c.Hub.End(c.box, in.Names...)
		return c.mcpServers(), nil
	},
}

// ServerRef names an MCP server of a box.
type ServerRef struct {
	BoxRef
	Server string `path:"server" doc:"The server's name"`
}

func (c call) target(server string) boxmcp.Target {
	return boxmcp.Target{Box: c.box, Name: server, Clear: func(ctx context.Context, script, dir string) (string, error) {
		clearance, err := c.docket().command(ctx, script, dir)
		return clearance, cmp.Or(err, c.Tokens.CheckNotRevoked(c.who))
	}}
}

// MCPTools are a server's tools, as MCP describes them.
type MCPTools struct {
	Tools []json.RawMessage `json:"tools"`
}

var listMCPTools = operation[ServerRef, MCPTools]{
	name: "listMCPTools", summary: "List the tools of a box's MCP server",
	method: http.MethodGet, path: "/v1/boxes/{id}/mcp-servers/{server}/tools",
	roles: agents, changes: always[ServerRef], // it may start the server
	run: func(ctx context.Context, c call, in *ServerRef) (MCPTools, error) {
		tools, err := c.Hub.Tools(ctx, c.target(in.Server))
		return MCPTools{tools}, err
	},
}

// MCPCall is a call of a server's tool.
type MCPCall struct {
	Tool      string         `json:"tool" minLength:"1" doc:"The tool's name"`
	Arguments map[string]any `json:"arguments,omitempty"`
}

type callToolInput struct {
	ServerRef
	Body MCPCall
}

var callMCPTool = operation[callToolInput, json.RawMessage]{
	name: "callMCPTool", summary: "Call a tool of a box's MCP server, and get its MCP result",
	method: http.MethodPost, path: "/v1/boxes/{id}/mcp-servers/{server}/call",
	roles: agents, changes: always[callToolInput],
	run: func(ctx context.Context, c call, in *callToolInput) (json.RawMessage, error) {
		return c.Hub.Call(ctx, c.target(in.Server), in.Body.Tool, in.Body.Arguments)
	},
}

// McporterRequest is a command line of mcporter.
type McporterRequest struct {
	Args []string `json:"args,omitempty" maxItems:"256" doc:"As in [\"call\", \"server.tool\", \"key=value\"]"`
	OutputLimit
}

const mcporterScript = `PATH=$PATH:$PWD/node_modules/.bin:~/.local/bin
command -v mcporter >/dev/null || { echo "mcporter is not in this box. Install it with: npm install --global --prefix ~/.local mcporter" >&2; exit 127; }
printf %s "$MCP_SERVERS" > "${BOXGATE_SCRATCH:-/tmp}/.boxgate-mcporter.json"
exec mcporter --config "${BOXGATE_SCRATCH:-/tmp}/.boxgate-mcporter.json" `

var runMcporter = operation[withBody[McporterRequest], box.Result]{
	name: "mcporter", summary: "Run the mcporter CLI in the box, against its MCP servers",
	method: http.MethodPost, path: "/v1/boxes/{id}/mcporter",
	roles: agents,
	run: func(ctx context.Context, c call, in *withBody[McporterRequest]) (box.Result, error) {
		servers, cmd := map[string]any{}, box.Command{Cmd: mcporterScript + strings.TrimSpace(shellword.Join(in.Body.Args...)), MaxOutput: in.Body.MaxOutput}
		for name, s := range c.box.MCPServers() {
			if cmd.Secrets = slices.Concat(cmd.Secrets, s.Secrets); s.Command != "" {
				s.Cwd = c.box.Root().Abs(s.Cwd)
			}
			s.Secrets, s.Type = nil, ""
			servers[name] = s
		}
		config, err := json.Marshal(map[string]any{"mcpServers": servers, "imports": []string{}})
		if err != nil {
			return box.Result{}, err
		}
		cmd.Env = map[string]string{"MCP_SERVERS": string(config)}
		return execCommand.invoke(ctx, c.Gateway, c.who, &execInput{in.BoxRef, cmd})
	},
}
