package boxmcp

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/shellword"
)

func execID(server string) string { return "mcp-" + server }

// Script returns the text that starts a server.
func Script(server box.MCPServer) string {
	return "exec " + shellword.Join(slices.Concat([]string{server.Command}, server.Args)...)
}

func (h *Hub) transport(ctx context.Context, t Target, server box.MCPServer) (mcp.Transport, error) {
	if server.URL != "" {
		return h.overHTTP(t.Box, server)
	}
	clearance, err := t.Clear(ctx, Script(server), server.Cwd)
	if err != nil {
		return nil, err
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
		writer.CloseWithError(copyStdout(writer, output))
	}()
	return &mcp.IOTransport{Reader: reader, Writer: stdin{life, end, t}}, nil
}

func copyStdout(to io.Writer, output *box.Feed[box.Piece]) error {
	for line := 0; ; {
		piece, err := output.Next()
		if err != nil {
			return err
		}
		if piece.Stream != "stdout" {
			continue
		}
		data, _ := piece.Decode() // the gateway encoded it
		if line += len(data); slices.Contains(data, '\n') {
			line = 0
		} else if line > maxMessage {
			return wire.ErrTooLarge
		}
		if _, err := to.Write(data); err != nil {
			return err
		}
	}
}

type stdin struct {
	life context.Context
	end  context.CancelFunc
	Target
}

func (s stdin) Write(p []byte) (int, error) {
	return len(p), cmp.Or(s.Box.CheckNotTakenOver(), s.Box.Feed(s.life, execID(s.Name), p, false))
}

func (s stdin) Close() error {
	s.end()
	return nil
}

// overHTTP connects from inside the box, so an outside URL meets the box's egress rules.
func (h *Hub) overHTTP(b *box.Box, server box.MCPServer) (mcp.Transport, error) {
	values, err := h.vault.Values(b.Team(), server.Secrets)
	header := http.Header{}
	for name, value := range server.Headers {
		for secret, text := range values {
			value = strings.ReplaceAll(value, "${"+secret+"}", text)
		}
		header.Set(name, value)
	}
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
		Transport:     withHeader{inBox, header},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, // the header may be a secret
	}}, err
}

type withHeader struct {
	http.RoundTripper
	header http.Header
}

func (t withHeader) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	maps.Copy(r.Header, t.header)
	response, err := t.RoundTripper.RoundTrip(r)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessage)
	}
	return response, err
}
