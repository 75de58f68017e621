// Package serve is a gateway whose one box is a working copy on this machine. It needs no Caddy and no namespaces.
package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/edge"
	"github.com/boxgate/boxgate/internal/gateway"
	"github.com/boxgate/boxgate/internal/gitarchive"
	"github.com/boxgate/boxgate/internal/guard"
	"github.com/boxgate/boxgate/internal/runtime/direct"
)

const (
	loopback = "127.0.0.1"
	never    = 100 * 365 * 24 * time.Hour
	// drainLimit is for the requests that are being answered at the end.
	drainLimit = 2 * time.Second
)

// Config says what to serve.
type Config struct {
	Dir, DataDir string
	Guard        guard.Config
	TransferCap  int64
	GitArchive   *gitarchive.Remote // nil for none
	Log          *slog.Logger
}

// Listen takes a port of this machine's loopback. Zero takes any.
func Listen(port int) (net.Listener, error) {
	listener, err := net.Listen("tcp4", net.JoinHostPort(loopback, strconv.Itoa(port)))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("port %d is in use; stop what has it, or choose another with --port", port)
	}
	return listener, err
}

// Run serves until ctx ends, and then ends the commands that it has started. ready is told its URL and its token's file.
func Run(ctx context.Context, listener net.Listener, cfg Config, ready func(url, tokenFile string)) (err error) {
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	beacon, err := claim(cfg.DataDir)
	if err != nil {
		return err
	}
	defer beacon.close()
	tokenFile := filepath.Join(cfg.DataDir, tokenName)
	settings, err := cfg.settings(port, tokenFile)
	if err != nil {
		return err
	}
	g, err := gateway.Open(cfg.DataDir, settings.Boxes, cfg.Log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, g.Close()) }()
	g.Configure(settings)
	boxID, err := g.SoleBox(cfg.Dir)
	if err == nil {
		err = beacon.light(port, boxID)
	}
	if err != nil {
		return err
	}

	server := &http.Server{Handler: handler(g, boxID), ReadHeaderTimeout: time.Minute, ErrorLog: slog.NewLogLogger(cfg.Log.Handler(), slog.LevelWarn)}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	ready(settings.API.Origin, tokenFile)
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	g.Quiesce()
	ctx, cancel := context.WithTimeout(context.Background(), drainLimit)
	defer cancel()
	_ = server.Shutdown(ctx) // a client that is slower is cut off
	return err
}

func (cfg Config) settings(port, tokenFile string) (gateway.Settings, error) {
	token, tokenErr := auth.SecretInFile(tokenFile)
	domain, err := box.ParseDomain("http://*.box.localhost:" + port)
	return gateway.Settings{
		AdminToken: token, Guard: cfg.Guard, KeepAudit: gateway.KeepAudit,
		API: api.Settings{Origin: "http://" + loopback + ":" + port, GitArchive: cfg.GitArchive, Workspace: cfg.Dir},
		Boxes: box.Settings{
			Runtime: &direct.Runtime{Scratch: gateway.ScratchDir(cfg.DataDir)}, Domain: domain, TransferCap: cfg.TransferCap,
			IdleFreeze: never, BusyHold: never, ExpireAfter: never, KeepArchive: never,
		},
	}, errors.Join(tokenErr, err)
}

// handler also has the box's own endpoint at the top.
func handler(g *gateway.Gateway, boxID string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if g.Edge.Serve(w, r, edge.Client{IP: loopback}) {
			return
		}
		if path := r.URL.Path; path == "/mcp" || strings.HasPrefix(path, "/api/tools/") || strings.HasPrefix(path, "/preview/") {
			r.URL.Path, r.URL.RawPath = "/v1/boxes/"+boxID+path, ""
		}
		if face, _ := gateway.FaceFor(r); face != nil {
			face(g).ServeHTTP(w, r)
		} else {
			gateway.ServeUnclaimed(w, r)
		}
	}
}
