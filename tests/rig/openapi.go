package rig

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// A contract is the OpenAPI document, which every reply that a test gets from the API must keep to.
type contract struct {
	routes  *http.ServeMux
	replies map[string]map[string]func() (*jsonschema.Resolved, error) // by pattern and status
}

var published struct {
	sync.Once
	contract
}

func (c Client) readContract() contract {
	var document struct {
		Components struct{ Schemas json.RawMessage }
		Paths      map[string]map[string]struct {
			Responses map[string]struct {
				Content map[string]struct{ Schema json.RawMessage }
			}
		}
	}
	text := c.Get(c.URL + "/openapi.json").Want(200)
	text.Body = strings.ReplaceAll(text.Body, "#/components/schemas/", "#/$defs/")
	text.Into(&document)
	all := contract{http.NewServeMux(), map[string]map[string]func() (*jsonschema.Resolved, error){}}
	for path, methods := range document.Paths {
		for method, operation := range methods {
			pattern := strings.ToUpper(method) + " " + path
			all.routes.Handle(pattern, http.NotFoundHandler())
			all.replies[pattern] = map[string]func() (*jsonschema.Resolved, error){}
			for status, response := range operation.Responses {
				own := cmp.Or(string(response.Content["application/json"].Schema), "false")
				all.replies[pattern][status] = sync.OnceValues(func() (*jsonschema.Resolved, error) {
					var schema jsonschema.Schema
					if err := json.Unmarshal([]byte(`{"allOf":[`+own+`],"$defs":`+string(document.Components.Schemas)+`}`), &schema); err != nil {
						return nil, err
					}
					return schema.Resolve(nil)
				})
			}
		}
	}
	return all
}

// checkContract fails the test if a reply in JSON is not what the document promises.
func (c Client) checkContract(req *http.Request, reply Reply) {
	c.T.Helper()
	if !strings.HasPrefix(reply.Header.Get("Content-Type"), "application/json") || req.Method == http.MethodHead {
		return
	}
	published.Do(func() { published.contract = c.readContract() })
	_, pattern := published.routes.Handler(req)
	if pattern == "" {
		return
	}
	resolve := published.replies[pattern][strconv.Itoa(reply.Status)]
	if reply.Status >= 400 {
		resolve = published.replies[pattern]["default"]
	}
	if resolve == nil {
		c.T.Errorf("OpenAPI has no status %d for %s", reply.Status, pattern)
		return
	}
	var value any
	reply.Into(&value)
	schema, err := resolve()
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		c.T.Errorf("the reply to %s is not as OpenAPI says: %.1000v", pattern, err)
	}
}
