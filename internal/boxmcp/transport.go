package boxmcp

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/secret"
	"github.com/boxgate/boxgate/internal/shellword"
)

func execID(server string) string { return box.MCPExecPrefix + server }

// Script returns the text that starts a server.
func Script(server box.MCPServer) string {
	return "exec " + shellword.Join(slices.Concat([]string{server.Command}, server.Args)...)
}

func (h *Hub) transport(ctx context.Context, t Target, server box.MCPServer) (mcp.Transport, error) {
	if server.URL != "" {
		return h.overHTTP(t.Box, server), nil
	}
	clearance, err := t.Clear(ctx, Script(server), server.Cwd)
	if err != nil {
		return nil, err
	}
	if now, _ := t.Box.MCPServer(t.Name); !reflect.DeepEqual(now, server) { // a person may have taken minutes
		return nil, problem.Invalid.New("List the servers.", "MCP server %s was changed or removed while it waited to start", t.Name)
	}
	if _, err := t.Box.Exec(ctx, box.Command{
		Cmd: Script(server), Cwd: server.Cwd, Env: server.Env, Secrets: server.Secrets,
		Background: true, KeepStdin: true, ID: execID(t.Name), Clearance: clearance,
	}); err != nil {
		return nil, err
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	output, err := t.Box.Listen(life, execID(t.Name))
	if err != nil {
		end()
		return nil, err
	}
	reader, writer := io.Pipe()
	go func() {
		defer output.Close()
		writer.CloseWithError(copyMessages(writer, output))
	}()
	return &mcp.IOTransport{Reader: reader, Writer: stdin{life, end, t}}, nil
}

// copyMessages passes on the lines of stdout, except those that many servers print by mistake.
func copyMessages(to io.Writer, output *box.Feed[box.Piece]) error {
	for line := []byte{}; len(line) <= maxMessage; {
		piece, err := output.Next()
		if err != nil {
			return err
		}
		if piece.Stream != "stdout" {
			continue
		}
		data, _ := piece.Decode() // the gateway encoded it
		for part := range bytes.Lines(data) {
			if line = append(line, part...); !bytes.HasSuffix(line, []byte("\n")) {
				break
			}
			if bytes.HasPrefix(line, []byte("{")) {
				if _, err := to.Write(line); err != nil {
					return err
				}
			}
			line = nil
		}
	}
	return wire.ErrTooLarge
}

type stdin struct {
	life context.Context
	end  context.CancelFunc
	Target
}

func (s stdin) Write(p []byte) (int, error) {
	if err := s.Box.CheckNotTakenOver(); err != nil {
		return 0, err
	}
	return len(p), s.Box.Feed(s.life, execID(s.Name), p, false)
}

func (s stdin) Close() error {
	s.end()
	return nil
}

// overHTTP connects from inside the box, so an outside URL meets the box's egress rules.
func (h *Hub) overHTTP(b *box.Box, server box.MCPServer) mcp.Transport {
	inBox := &http.Transport{
		DisableKeepAlives: true, // the box may freeze between calls
		Proxy: func(r *http.Request) (*url.URL, error) {
			if slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, r.URL.Hostname()) {
				return nil, nil
			}
			return &url.URL{Scheme: "http", Host: "localhost:" + strconv.Itoa(wire.ProxyPort)}, nil
		},
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			_, text, _ := net.SplitHostPort(address)
			port, _ := strconv.Atoi(text)
			return b.Dial(ctx, port, b.Patience(port))
		},
	}
	return &mcp.StreamableClientTransport{Endpoint: server.URL, DisableStandaloneSSE: true, MaxRetries: -1, HTTPClient: &http.Client{
		Transport:     withHeaders{inBox, h.vault, b, server},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, // the header may be a secret
	}}
}

// withHeaders gives each request the server's headers, with the secrets as they are then.
type withHeaders struct {
	http.RoundTripper
	vault  *secret.Vault
	box    *box.Box
	server box.MCPServer
}

func (t withHeaders) RoundTrip(r *http.Request) (*http.Response, error) {
	values, err := t.vault.Values(t.box.Team(), t.server.Secrets)
	if err := cmp.Or(err, t.box.CheckNotTakenOver()); err != nil {
		return nil, err
	}
	r = r.Clone(r.Context())
	for name, value := range t.server.Headers {
		for secret, text := range values {
			value = strings.ReplaceAll(value, "${"+secret+"}", text)
		}
		r.Header.Set(name, value)
	}
	response, err := t.RoundTripper.RoundTrip(r)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessage)
	}
	return response, err
}
