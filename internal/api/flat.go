package api

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/boxgate/boxgate/internal/auth"
)

// Args are an operation's input as one object: what REST has in the path, the query and the body.
type Args = map[string]any

// An Operation is one of any types, as the faces other than REST see it.
type Operation interface {
	// Schema describes its [Args], with no references. It must not be changed.
	Schema() *huma.Schema
	// Offered reports whether the gateway's settings allow it.
	Offered(*Gateway) bool
	// Call checks args against the schema, and carries it out. content is for an upload.
	Call(ctx context.Context, g *Gateway, who auth.Identity, args Args, content io.Reader) (any, error)
}

// Named returns the operation with an id of the OpenAPI document. It panics if there is none.
func Named(name string) Operation {
	return operations()[slices.IndexFunc(operations(), func(op entry) bool { return op.id() == name })]
}

// Do is [Operation.Call] for a caller that knows the type of the result.
func Do[Out any](ctx context.Context, g *Gateway, who auth.Identity, name string, args Args, content io.Reader) (Out, error) {
	result, err := Named(name).Call(ctx, g, who, args, content)
	out, _ := result.(Out)
	return out, err
}

func (op operation[In, Out]) id() string { return op.name }

func (op operation[In, Out]) Offered(g *Gateway) bool {
	return op.offered == nil || op.offered(g) == nil
}

var flatSchemas sync.Map // reflect.Type to *huma.Schema

func (op operation[In, Out]) Schema() *huma.Schema {
	t := reflect.TypeFor[In]()
	schema, ok := flatSchemas.Load(t)
	if !ok {
		schema, _ = flatSchemas.LoadOrStore(t, flatten(t))
	}
	return schema.(*huma.Schema)
}

func flatten(input reflect.Type) *huma.Schema {
	registry := newRegistry()
	flat := &huma.Schema{Type: huma.TypeObject, AdditionalProperties: false, Properties: map[string]*huma.Schema{}}
	for _, field := range reflect.VisibleFields(input) {
		if name := field.Tag.Get("path") + field.Tag.Get("query"); name != "" {
			if flat.Properties[name] = huma.SchemaFromField(registry, field, name); field.Tag.Get("path") != "" || field.Tag.Get("required") == "true" {
				flat.Required = append(flat.Required, name)
			}
		} else if field.Name == "Body" {
			body := inline(registry, registry.Schema(field.Type, true, "Body"))
			maps.Copy(flat.Properties, body.Properties)
			flat.Required = append(flat.Required, body.Required...)
		}
	}
	flat.PrecomputeMessages()
	return flat
}

// inline returns a copy of a schema in which each reference is what it refers to. Many clients follow none.
func inline(registry huma.Registry, s *huma.Schema) *huma.Schema {
	if s == nil {
		return nil
	}
	c := *s
	if s.Ref != "" {
		c = *registry.SchemaFromRef(s.Ref)
		c.Description = s.Description
	}
	c.Items, c.Properties, c.Nullable = inline(registry, c.Items), maps.Clone(c.Properties), false
	for name, property := range c.Properties {
		c.Properties[name] = inline(registry, property)
	}
	if values, ok := c.AdditionalProperties.(*huma.Schema); ok {
		c.AdditionalProperties = inline(registry, values)
	}
	return &c
}

func (op operation[In, Out]) Call(ctx context.Context, g *Gateway, who auth.Identity, args Args, content io.Reader) (any, error) {
	in := new(In)
	if err := fill(in, op.Schema(), args); err != nil {
		return nil, err
	}
	if upload, ok := any(in).(interface{ setContent(io.Reader) }); ok {
		upload.setContent(content)
	}
	return op.invoke(ctx, g, who, in)
}

// fill checks args and puts them in an input, whose fields have their names.
func fill(in any, schema *huma.Schema, args Args) error {
	given := Args{}
	for name, property := range schema.Properties {
		if property.Default != nil {
			given[name] = property.Default
		}
	}
	for name, value := range args {
		if value != nil { // models send null for what they leave out
			given[name] = value
		}
	}
	encoded, err := json.Marshal(given)
	var plain any
	if err == nil {
		err = json.Unmarshal(encoded, &plain)
	}
	if err != nil {
		return err
	}
	var faults huma.ValidateResult
	path := huma.NewPathBuffer(nil, 0)
	path.Push("body")
	if huma.Validate(noReferences, schema, path, huma.ModeWriteToServer, plain, &faults); len(faults.Errors) > 0 {
		return inputError(http.StatusBadRequest, "", faults.Errors...)
	}
	targets := []any{in}
	if body := reflect.ValueOf(in).Elem().FieldByName("Body"); body.IsValid() {
		targets = append(targets, body.Addr().Interface())
	}
	for _, target := range targets {
		if err := json.Unmarshal(encoded, target); err != nil {
			return inputError(http.StatusBadRequest, "", err)
		}
	}
	return nil
}

var noReferences = newRegistry()
