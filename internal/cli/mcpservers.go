package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

var showServers = table("mcpServers", "name", "url", "command", "args")

// mcpServerCommands are for the MCP servers that run inside a box.
var mcpServerCommands = []command{
	{
		use: "add-mcp-servers [file]", short: "Add MCP servers to a box, from an mcp.json, the argument or stdin",
		example: `boxgate add-mcp-servers .mcp.json
boxgate add-mcp-servers '{"mcpServers": {"docs": {"url": "http://localhost:3000/mcp"}}}'`,
		route: postInBox + "/mcp-servers", prepare: readServers, show: showServers,
	},
	{
		use: "remove-mcp-servers <names>...", short: "Remove MCP servers from a box", example: "boxgate remove-mcp-servers docs",
		route: deleteInBox + "/mcp-servers", show: showServers,
	},
	{use: "list-mcp-servers", short: "List a box's MCP servers", example: "boxgate list-mcp-servers", route: getInBox + "/mcp-servers", show: showServers},
	{use: "mcp-tools", short: "List and call the tools of a box's MCP servers", children: []command{
		{
			use: "list <server>", short: "List a server's tools", example: "boxgate mcp-tools list docs",
			route: getInBox + "/mcp-servers/{server}/tools", show: table("tools", "name", "inputSchema.required", "description"),
		},
		{
			use: "call <server> <tool> [arguments]", short: "Call a tool, with JSON in the argument, in a file, or on stdin for -",
			example: `boxgate mcp-tools call docs search '{"query": "routing"}'`,
			route:   postInBox + "/mcp-servers/{server}/call",
			prepare: func(c *call) (err error) {
				if source := take[string](c, "arguments"); source != "" {
					c.fields["arguments"], err = readJSON(source)
				}
				return err
			},
			show: showToolResult,
			verdict: func(r reply) error {
				if r["isError"] == true {
					return failed
				}
				return nil
			},
		},
	}},
	{
		use: "mcporter [args]...", short: "Run the mcporter CLI in a box, against its MCP servers",
		example: "boxgate mcporter list\nboxgate mcporter call docs.search query=routing", passFlags: true,
		route: postInBox + "/mcporter", show: showOutputs, verdict: exitAsResult,
	},
}

// readServers passes over the other keys of an agent's settings file.
func readServers(c *call) error {
	raw, err := readJSON(take[string](c, "file"))
	if err != nil {
		return err
	}
	var file struct{ MCPServers json.RawMessage }
	if json.Unmarshal(raw, &file) != nil || file.MCPServers == nil {
		return errors.New(`the JSON has no "mcpServers", as in {"mcpServers": {"NAME": {"command": "…"}}}`)
	}
	c.fields["mcpServers"] = file.MCPServers
	return nil
}

func showToolResult(r reply) {
	for _, block := range r.rows("content") {
		if block["type"] == "text" {
			printContent(block.text("text"))
		} else {
			fmt.Printf("[%s: --output json has it]\n", strings.TrimSpace(block.cell("type")+" "+block.cell("mimeType")))
		}
	}
	if structured := r["structuredContent"]; structured != nil && len(r.rows("content")) == 0 {
		printJSON(structured)
	}
}
