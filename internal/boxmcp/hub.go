// Package boxmcp is the gateway's client of the MCP servers that run in boxes.
package boxmcp

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/secret"
	"github.com/boxgate/boxgate/internal/version"
)

const (
	// connectTimeout leaves npx time to fetch the server.
	connectTimeout = 2 * time.Minute
	callTimeout    = 10 * time.Minute
	maxTools       = 2000
	maxMessage     = 16 << 20
)

// A Hub keeps a session with each server that has been used, since servers have state.
type Hub struct {
	vault    *secret.Vault
	sessions sync.Map // key to *session
}

type key struct{ box, server string }

type session struct {
	mu   sync.Mutex // guards open; held while connecting
	open *mcp.ClientSession
}

// New returns a hub with no sessions.
func New(vault *secret.Vault) *Hub { return &Hub{vault: vault} }

// A Target is a server of a box, and how its command is cleared if it must be started.
type Target struct {
	Box   *box.Box
	Name  string
	Clear func(ctx context.Context, script, dir string) (clearance string, err error)
}

// Tools returns a server's tools, as it describes them.
func (h *Hub) Tools(ctx context.Context, t Target) (tools []json.RawMessage, err error) {
	tools = []json.RawMessage{}
	err = h.use(ctx, t, func(ctx context.Context, s *mcp.ClientSession) error {
		size := 0
		for tool, err := range s.Tools(ctx, nil) {
			if err != nil {
				return err
			}
			tools = append(tools, h.masked(t, tool))
			if size += len(tools[len(tools)-1]); len(tools) > maxTools || size > maxMessage {
				return errors.New("it lists too many tools")
			}
		}
		return nil
	})
	return tools, err
}

// Call calls a server's tool, and returns its result.
func (h *Hub) Call(ctx context.Context, t Target, tool string, arguments map[string]any) (result json.RawMessage, err error) {
	err = h.use(ctx, t, func(ctx context.Context, s *mcp.ClientSession) error {
		params := &mcp.CallToolParams{Name: tool}
		if arguments != nil {
			params.Arguments = arguments
		}
		called, err := s.CallTool(ctx, params)
		result = h.masked(t, called)
		return err
	})
	return result, err
}

// masked is for what has not come through a command's output, which the box masks.
func (h *Hub) masked(t Target, value any) json.RawMessage {
	encoded, _ := json.Marshal(value) // it was decoded from JSON
	if hidden := []byte(h.vault.Masks(t.Box.Team()).Hide(string(encoded))); json.Valid(hidden) {
		return hidden
	}
	return json.RawMessage(`{"isError": true, "content": [{"type": "text", "text": "the result holds a secret"}]}`)
}

func (h *Hub) use(ctx context.Context, t Target, do func(context.Context, *mcp.ClientSession) error) error {
	server, err := t.Box.MCPServer(t.Name)
	if err != nil {
		return err
	}
	lease, err := t.Box.Use(box.ForCommand)
	if err != nil {
		return err
	}
	defer lease.End()
	entry, _ := h.sessions.LoadOrStore(key{t.Box.ID(), t.Name}, &session{})
	s := entry.(*session)
	open, err := h.connect(ctx, s, t, server)
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		err = do(ctx, open)
	}
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && open != nil && refusal.Code == jsonrpc.CodeInvalidParams {
		return problem.Invalid.New("List the server's tools.", "MCP server %s refused the call: %.1000s", t.Name, h.vault.Masks(t.Box.Team()).Hide(refusal.Message))
	}
	if err == nil || problem.Is(err, problem.PolicyDenied) || problem.Is(err, problem.BoxTakenOver) || problem.Is(err, problem.Invalid) {
		return err
	}
	return h.failure(ctx, t, server, err)
}

func (h *Hub) connect(ctx context.Context, s *session, t Target, server box.MCPServer) (*mcp.ClientSession, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open != nil {
		return s.open, nil
	}
	transport, err := h.transport(ctx, t, server)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	open, err := mcp.NewClient(&mcp.Implementation{Name: "boxgate", Version: version.String()}, nil).Connect(ctx, transport, nil)
	if err != nil {
		stop(t.Box, t.Name)
		return nil, err
	}
	s.open = open
	go func() {
		_ = open.Wait() // the next call starts it again
		s.mu.Lock()
		defer s.mu.Unlock()
		s.open = nil
	}()
	return open, nil
}

func (h *Hub) failure(ctx context.Context, t Target, server box.MCPServer, cause error) error {
	var said box.Piece
	if server.Command != "" {
		const tail = 1000
		said, _ = t.Box.Log(ctx, execID(t.Name), true, -tail, tail)
	}
	return problem.NoAnswer.New("Check the server's command or URL. The next call tries again.", "MCP server %s failed: %.1000s\n%s",
		t.Name, h.vault.Masks(t.Box.Team()).Hide(cause.Error()), said.Text)
}

// End closes the sessions with a box's servers, and ends their commands.
func (h *Hub) End(b *box.Box, names ...string) {
	for _, name := range names {
		if entry, ok := h.sessions.LoadAndDelete(key{b.ID(), name}); ok {
			go entry.(*session).close()
		}
		stop(b, name)
	}
}

func stop(b *box.Box, server string) {
	_, _ = b.Signal(context.Background(), execID(server), "") // it may never have been started, or its box has stopped
}

func (s *session) close() {
	s.mu.Lock()
	open := s.open
	if s.mu.Unlock(); open != nil {
		open.Close()
	}
}
