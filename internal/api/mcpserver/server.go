// Package mcpserver is the MCP face: the operations as tools for a model, over Streamable HTTP.
package mcpserver

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/version"
)

const sessionHeader = "Mcp-Session-Id"

var implementation = &mcp.Implementation{Name: "boxgate", Version: version.String()}

// A Server answers MCP requests. It keeps no sessions, so a restart costs its clients nothing.
type Server struct {
	*api.Gateway
	streaming, plain http.Handler
	variants         sync.Map // variant to *toolset
	calls            sync.Map // callKey to context.CancelFunc
	detached         detached
}

// A variant is what decides the list of tools.
type variant struct{ bound, gitArchive bool }

// A callKey is how an older client names a call that it cancels.
type callKey struct{ token, session, id string }

// A request is what a tool needs to know of the HTTP request that it came in.
type request struct {
	who      auth.Identity
	box      string // that the server is bound to, if any
	patience time.Duration
	life     context.Context
}

type requestKey struct{}

// New returns the MCP face of a gateway.
func New(g *api.Gateway) *Server {
	s := &Server{Gateway: g, detached: detached{jobs: map[string]*job{}}}
	// The token, the check of Origin and the limit of the body come before the SDK's handlers.
	options := mcp.StreamableHTTPOptions{Stateless: true, DisableLocalhostProtection: true, MaxRequestBodyBytes: -1}
	s.streaming = mcp.NewStreamableHTTPHandler(s.serverFor, new(options))
	options.JSONResponse = true
	s.plain = mcp.NewStreamableHTTPHandler(s.serverFor, &options)
	return s
}

// A toolset is the tools of a variant, for the SDK and by name.
type toolset struct {
	server  *mcp.Server
	finders map[string]finder
}

func (s *Server) serverFor(r *http.Request) *mcp.Server { return s.toolsetFor(r).server }

func (s *Server) toolsetFor(r *http.Request) *toolset {
	v := variant{r.PathValue("id") != "", s.Settings().GitArchive != nil}
	if set, ok := s.variants.Load(v); ok {
		return set.(*toolset)
	}
	set := &toolset{finders: map[string]finder{}, server: mcp.NewServer(implementation,
		&mcp.ServerOptions{Instructions: instructions(s.Settings().Workspace), Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})}
	add := func(described *mcp.Tool, find finder) {
		set.finders[described.Name] = find
		set.server.AddTool(described, s.handler(find))
	}
	for _, t := range tools {
		if api.Named(t.actions[0].operation).Offered(s.Gateway) && (!v.bound || !t.outside) {
			add(t.describe(v.bound), func(r *request, args api.Args) (*job, error) { return s.begin(t, r, args) })
		}
	}
	add(waitTool, s.detached.find)
	s.variants.Store(v, set)
	return set
}

// Serve implements [api.Handler].
func (s *Server) Serve(w http.ResponseWriter, r *http.Request) error {
	if origin := r.Header.Get("Origin"); origin != "" && origin != s.Settings().Origin {
		return problem.Forbidden.New("Call it from a program, not from a page.", "MCP takes no requests from other sites")
	}
	body, err := s.ReadBulky(r)
	if err != nil {
		return err
	}
	if !utf8.Valid(body) {
		return problem.Invalid.New("Send JSON in UTF-8.", "the body is not UTF-8")
	}
	var m message
	wellFormed := json.Unmarshal(body, &m) == nil // if not, the SDK says what is wrong with it

	life, cancel := context.WithCancel(r.Context())
	defer cancel()
	req := &request{who: api.Caller(life), box: r.PathValue("id"), patience: api.WaiterIn(life).Patience, life: life}
	// Older clients cancel by a further request. A session's id, which they send back, tells them apart.
	switch key := (callKey{req.who.ID, r.Header.Get(sessionHeader), string(m.ID)}); {
	case m.Method == "initialize":
		w.Header().Set(sessionHeader, ident.New())
	case key.session == "":
	case m.Method == "tools/call":
		s.calls.Store(key, cancel)
		defer s.calls.Delete(key)
	case m.Method == "notifications/cancelled":
		key.id = string(m.Params.RequestID)
		if cancel, ok := s.calls.Load(key); ok {
			cancel.(context.CancelFunc)()
		}
	}
	if find := s.toolsetFor(r).finders[m.Params.Name]; find != nil && wellFormed && m.isUsualCall(r) {
		s.shortcut(w, req, find, &m)
		return nil
	}
	handler := s.plain
	if m.progressToken() != nil {
		handler = s.streaming
	}
	handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), requestKey{}, req)))
	return nil
}
