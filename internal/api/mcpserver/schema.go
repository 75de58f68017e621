package mcpserver

import (
	"maps"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/problem"
)

// describe returns the tool as clients see it. A server that is bound to a box takes no id.
func (t tool) describe(bound bool) *mcp.Tool {
	schema := &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{}}
	users, required := map[string][]string{}, map[string]int{}
	for _, a := range t.actions {
		own := api.Named(a.operation).Schema()
		for name, property := range own.Properties {
			if schema.Properties[name] == nil {
				schema.Properties[name] = new(*property)
			}
			users[name] = append(users[name], a.name)
		}
		for _, name := range own.Required {
			required[name]++
		}
	}
	if bound {
		delete(schema.Properties, "id")
	}
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		if required[name] == len(t.actions) {
			schema.Required = append(schema.Required, name)
		}
		if property := schema.Properties[name]; len(users[name]) < len(t.actions) {
			property.Description, property.Default = strings.TrimSpace("For "+strings.Join(users[name], ", ")+". "+property.Description), nil
		}
	}
	if len(t.actions) > 1 {
		choice := &huma.Schema{Type: huma.TypeString, Description: "Default: " + t.actions[0].name}
		for _, a := range t.actions {
			choice.Enum = append(choice.Enum, a.name)
		}
		schema.Properties["action"] = choice
	}
	if len(schema.Properties) == 0 { // huma would leave them out, and some models' APIs refuse that
		schema.Extensions = map[string]any{"properties": struct{}{}}
	}
	return &mcp.Tool{Name: t.name, Description: t.description, InputSchema: schema, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: t.readOnly}}
}

// choose takes the action out of args, and returns its operation.
func (t tool) choose(args api.Args) (api.Operation, error) {
	chosen, usual := args["action"], api.Named(t.actions[0].operation)
	foreign := func(name string) bool {
		return name != "id" && args[name] != nil && usual.Schema().Properties[name] == nil
	}
	if len(t.actions) == 1 || chosen == nil && !slices.ContainsFunc(slices.Collect(maps.Keys(args)), foreign) {
		return usual, nil
	}
	delete(args, "action")
	var names []string
	for _, a := range t.actions {
		if names = append(names, a.name); a.name == chosen {
			return api.Named(a.operation), nil
		}
	}
	hint := "Set action to one of " + strings.Join(names, ", ") + "."
	if chosen == nil {
		return nil, problem.Invalid.New(hint, "action: it is missing, and %s takes only %s", names[0], strings.Join(slices.Sorted(maps.Keys(usual.Schema().Properties)), ", "))
	}
	return nil, problem.Invalid.New(hint, "action: %s has no such action", t.name)
}
