package mcpserver

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/boxgate/boxgate/internal/api"
)

var update = flag.Bool("update", false, "rewrite the tool reference")

const (
	referenceFile = "../../../docs/tools.md"
	referenceHead = `# Tool reference

The [MCP](mcp.md) tools, as a model sees them. Required arguments are bold. ` + "`id`" + ` is the box's, and is left out here.
` + "`go test ./internal/api/mcpserver -update`" + ` writes this page.
`
)

func TestReferenceIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString(referenceHead)
	for _, tool := range tools {
		writeTool(&page, tool.describe(true))
	}
	writeTool(&page, waitTool)
	page.WriteString("\n## The tool server's tools\n\nThese are for [`/api/tools/{name}`](api.md#the-tool-server) and for a batch. `timeout` is in milliseconds.\n\n| Tool | Arguments |\n|---|---|\n")
	for _, name := range slices.Sorted(maps.Keys(api.BoxTools())) {
		schema := api.BoxTools()[name].Schema()
		var names []string
		for _, argument := range argumentsOf(schema) {
			names = append(names, label(schema, argument))
		}
		fmt.Fprintf(&page, "| `%s` | %s |\n", name, strings.Join(names, ", "))
	}
	if *update {
		if err := os.WriteFile(referenceFile, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if kept, err := os.ReadFile(referenceFile); err != nil || string(kept) != page.String() {
		t.Errorf("%s is out of date (%v): run this test with -update", referenceFile, err)
	}
}

func writeTool(page *strings.Builder, tool *mcp.Tool) {
	plain := strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`, `\`, `\\`).Replace
	fmt.Fprintf(page, "\n## %s\n\n%s\n", tool.Name, plain(tool.Description))
	schema := tool.InputSchema.(*huma.Schema)
	for i, name := range argumentsOf(schema) {
		if i == 0 {
			page.WriteString("\n| Argument | Type | Meaning |\n|---|---|---|\n")
		}
		fmt.Fprintf(page, "| %s | %s | %s |\n", label(schema, name), typeOf(schema.Properties[name]), plain(schema.Properties[name].Description))
	}
}

// argumentsOf puts the required ones first.
func argumentsOf(schema *huma.Schema) []string {
	var required, optional []string
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		switch {
		case name == "id":
		case slices.Contains(schema.Required, name):
			required = append(required, name)
		default:
			optional = append(optional, name)
		}
	}
	return append(required, optional...)
}

func label(schema *huma.Schema, name string) string {
	if slices.Contains(schema.Required, name) {
		return "**`" + name + "`**"
	}
	return "`" + name + "`"
}

func typeOf(s *huma.Schema) string {
	switch {
	case len(s.Enum) > 0:
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Enum), "[]"), " ", ", ")
	case s.Items != nil:
		return "list of " + typeOf(s.Items)
	case len(s.Properties) > 0:
		return "{" + strings.Join(argumentsOf(s), ", ") + "}"
	}
	return s.Type
}
