package api

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/version"
)

const (
	maxBody     = 1 << 20
	bodyTimeout = time.Minute
)

// OK is the reply of an operation that has nothing else to say.
type OK struct {
	OK bool `json:"ok"`
}

// rest is the REST face.
type rest struct {
	*Gateway
	mux *http.ServeMux
	api huma.API
}

type callerKey struct{}

// Serves reports whether a path is the API's.
func Serves(path string) bool {
	return path == "/health" || path == "/openapi.json" || strings.HasPrefix(path, "/v1/")
}

// NewREST returns the handler of the paths that [Serves] accepts.
func NewREST(g *Gateway) http.Handler {
	r := &rest{Gateway: g, mux: http.NewServeMux()}
	r.api = humago.New(r.mux, huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI:  "3.1.0",
			Info:     &huma.Info{Title: "boxgate", Version: version.String()},
			Security: []map[string][]string{{"token": {}}},
			Components: &huma.Components{
				Schemas:         huma.NewMapRegistry("#/components/schemas/", schemaName),
				SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
			},
		},
		OpenAPIPath:   "/openapi",
		Formats:       map[string]huma.Format{"application/json": {Marshal: marshal, Unmarshal: unmarshal}},
		DefaultFormat: "application/json",
	})
	huma.Register(r.api, huma.Operation{OperationID: "health", Method: http.MethodGet, Path: "/health", Security: []map[string][]string{}},
		func(context.Context, *struct{}) (*reply[OK], error) { return &reply[OK]{OK{true}}, nil })
	for _, op := range operations {
		op.serveREST(r)
	}
	return r
}

type reply[T any] struct{ Body T }

func (op operation[In, Out]) serveREST(r *rest) {
	huma.Register(r.api, huma.Operation{
		OperationID: op.name, Summary: op.summary, Method: op.method, Path: op.path,
		DefaultStatus: cmp.Or(op.status, http.StatusOK), MaxBodyBytes: maxBody, BodyReadTimeout: bodyTimeout,
	}, func(ctx context.Context, in *In) (*reply[Out], error) {
		out, err := op.invoke(ctx, r.Gateway, ctx.Value(callerKey{}).(auth.Identity), in)
		if err != nil {
			return nil, problem.From(err, r.Log)
		}
		return &reply[Out]{out}, nil
	})
}

func (r *rest) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err := r.serve(w, req); err != nil {
		problem.From(err, r.Log).WriteJSON(w, req)
	}
}

func (r *rest) serve(w http.ResponseWriter, req *http.Request) (err error) {
	var who auth.Identity
	if strings.HasPrefix(req.URL.Path, "/v1/") {
		who, err = r.Tokens.Authenticate(auth.Bearer(req.Header.Get("Authorization")))
	}
	if err := cmp.Or(err, problem.CheckNotEarly(req)); err != nil {
		return err
	}
	if _, pattern := r.mux.Handler(req); pattern == "" {
		return r.noRoute(req)
	}
	req = req.WithContext(context.WithValue(req.Context(), callerKey{}, who))
	// huma closes a body that is too long. Behind Caddy's wrapper the server would
	// not notice, and would read the rest as the connection's next request.
	req.Body = io.NopCloser(req.Body)
	if strings.HasPrefix(req.Header.Get("Content-Type"), "multipart/form-data") {
		return problem.Invalid.New("Send JSON, or a file's own bytes, as curl -T does.", "the body is a multipart form")
	}
	// A token cannot be sent by a foreign page, so nothing is gained by refusing curl's default type.
	req.Header.Set("Content-Type", "application/json")
	response := &refusalCatcher{ResponseWriter: w}
	r.mux.ServeHTTP(response, req)
	return response.refusal
}

func (r *rest) noRoute(req *http.Request) *problem.Error {
	other := *req
	for _, other.Method = range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if _, pattern := r.mux.Handler(&other); pattern != "" {
			return problem.MethodNotAllowed.New("/openapi.json lists the methods of each route.", "%.200s does not take %s", req.URL.Path, req.Method)
		}
	}
	return NoRoute(req)
}

// NoRoute is the error for a path that is not the API's.
func NoRoute(req *http.Request) *problem.Error {
	return problem.NotFound.New("/openapi.json lists the routes.", "there is no route %.200s", req.URL.Path)
}
