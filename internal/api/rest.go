package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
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
	mcpPath     = "/mcp"
)

// OK is the reply of an operation that has nothing else to say.
type OK struct {
	OK bool `json:"ok"`
}

// rest is the REST face, and the way in to those that share its tokens and errors.
type rest struct {
	*Gateway
	mux   *http.ServeMux
	api   huma.API
	bulky map[string]bool // by pattern
}

// A Handler leaves it to the API to write its error.
type Handler func(http.ResponseWriter, *http.Request) error

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.(*refusalCatcher).refusal = h(w, r)
}

type callerKey struct{}

// Caller returns whose token came with the request that a [Handler] is given.
func Caller(ctx context.Context) auth.Identity { return ctx.Value(callerKey{}).(auth.Identity) }

// Serves reports whether a path is the API's.
func Serves(path string) bool {
	return path == "/health" || path == "/openapi.json" || path == LinkPath || strings.HasPrefix(path, GitHubPath) || needsToken(path)
}

func needsToken(path string) bool { return strings.HasPrefix(path, "/v1/") || path == mcpPath }

// NewREST returns the handler of the paths that [Serves] accepts. mcp gets the
// path value id if it is reached under a box.
func NewREST(g *Gateway, mcp Handler) http.Handler {
	r := &rest{Gateway: g, mux: http.NewServeMux(), bulky: map[string]bool{}}
	r.api = humago.New(r.mux, huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI:  "3.1.0",
			Info:     &huma.Info{Title: "boxgate", Version: version.String()},
			Security: []map[string][]string{{"token": {}}},
			Components: &huma.Components{
				Schemas:         newRegistry(),
				SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
			},
		},
		OpenAPIPath:   "/openapi",
		Formats:       map[string]huma.Format{"application/json": {Marshal: marshal, Unmarshal: unmarshal}},
		DefaultFormat: "application/json",
	})
	huma.Register(r.api, huma.Operation{OperationID: "health", Method: http.MethodGet, Path: "/health", Security: []map[string][]string{}},
		func(context.Context, *struct{}) (*reply[OK], error) { return &reply[OK]{OK{true}}, nil })
	for _, op := range operations() {
		op.serveREST(r)
	}
	r.mux.Handle(mcpPath, mcp)
	r.mux.Handle("/v1/boxes/{id}"+mcpPath, mcp)
	r.mux.Handle(toolPattern, Handler(r.serveTool))
	r.mux.Handle("POST "+GitHubPath+"{repo}", Handler(r.hearGitHub))
	r.mux.Handle("GET "+LinkPath, Handler(r.serveLink))
	return r
}

type reply[T any] struct{ Body T }

func (op operation[In, Out]) serveREST(r *rest) {
	route := huma.Operation{
		OperationID: op.name, Summary: op.summary, Method: op.method, Path: op.path,
		DefaultStatus: cmp.Or(op.status, http.StatusOK), MaxBodyBytes: maxBody, BodyReadTimeout: bodyTimeout,
		RejectUnknownQueryParameters: op.filters,
	}
	if r.bulky[op.method+" "+op.path] = op.bulky; op.bulky {
		route.MaxBodyBytes = -1 // it follows the cap, which a reload can change
	}
	invoke := func(ctx context.Context, in *In) (Out, error) {
		out, err := op.invoke(ctx, r.Gateway, Caller(ctx), in)
		if err != nil {
			return out, problem.From(err, r.Log)
		}
		return out, nil
	}
	if content := r.streamed(*new(Out)); content == nil {
		huma.Register(r.api, route, func(ctx context.Context, in *In) (*reply[Out], error) {
			out, err := invoke(ctx, in)
			return &reply[Out]{out}, err
		})
	} else {
		route.Responses = map[string]*huma.Response{strconv.Itoa(http.StatusOK): {Description: "OK", Content: content}}
		huma.Register(r.api, route, func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
			out, err := invoke(ctx, in)
			return &huma.StreamResponse{Body: func(response huma.Context) {
				r.stream(response.BodyWriter().(http.ResponseWriter), Caller(ctx), out)
			}}, err
		})
	}
	if _, uploads := any(new(In)).(huma.Resolver); uploads {
		item := r.api.OpenAPI().Paths[op.path]
		map[string]*huma.Operation{http.MethodPut: item.Put, http.MethodPost: item.Post}[op.method].RequestBody =
			&huma.RequestBody{Content: map[string]*huma.MediaType{binaryType: {}}}
	}
}

func (r *rest) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, pattern := r.mux.Handler(req)
	err := r.serve(w, req, pattern)
	if err == nil {
		return
	}
	if refusal := problem.From(err, r.Log); pattern == toolPattern {
		body, _ := json.Marshal(failure(refusal)) // strings always encode
		refusal.Write(w, req, "application/json", body)
	} else {
		refusal.WriteJSON(w, req)
	}
}

func (r *rest) serve(w http.ResponseWriter, req *http.Request, pattern string) (err error) {
	var who auth.Identity
	if needsToken(req.URL.Path) {
		who, err = r.Tokens.Authenticate(auth.Bearer(req.Header.Get("Authorization")))
	}
	waiter, headerErr := waiterOf(req.Header)
	if err := cmp.Or(err, headerErr, problem.CheckNotEarly(req)); err != nil {
		return err
	}
	if pattern == "" {
		return r.noRoute(req)
	}

	req = req.WithContext(context.WithValue(waiter.Into(req.Context()), callerKey{}, who))
	// huma closes a body that is too long. Behind Caddy's wrapper the server would
	// not notice, and would read the rest as the connection's next request.
	req.Body = io.NopCloser(req.Body)
	if strings.HasPrefix(req.Header.Get("Content-Type"), "multipart/form-data") {
		return problem.Invalid.New("Send JSON, or a file's own bytes, as curl -T does.", "the body is a multipart form")
	}
	if r.bulky[pattern] {
		if _, err := r.ReadBulky(req); err != nil {
			return err
		}
	}
	// A token cannot be sent by a foreign page, so nothing is gained by refusing curl's default type.
	req.Header.Set("Content-Type", "application/json")
	response := &refusalCatcher{ResponseWriter: w, own: !r.isHumas(pattern)}
	r.mux.ServeHTTP(response, req)
	return response.refusal
}

func (r *rest) isHumas(pattern string) bool {
	_, ok := r.bulky[pattern]
	return ok
}

// ReadBulky reads a JSON body that may hold a file, and leaves it to be read again.
func (g *Gateway) ReadBulky(req *http.Request) ([]byte, error) {
	const escapedSize = len(`\u0000`)
	settings := g.Fleet.Settings()
	limit := int64(escapedSize)*settings.TransferCap + maxBody
	if req.ContentLength > limit {
		return nil, settings.CheckTransfer(limit)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, req.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, settings.CheckTransfer(limit)
	} else if err != nil {
		return nil, problem.Invalid.New("Send it again.", "the body could not be read to its end")
	}
	req.Body = io.NopCloser(bytes.NewReader(body))
	return body, nil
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
