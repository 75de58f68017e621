// Package gateway puts the parts together: one store, one fleet, and the faces
// over them. A gateway outlives any one configuration.
package gateway

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/api/e2b"
	"github.com/boxgate/boxgate/internal/api/mcpserver"
	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/boxmcp"
	"github.com/boxgate/boxgate/internal/edge"
	"github.com/boxgate/boxgate/internal/egress"
	"github.com/boxgate/boxgate/internal/guard"
	"github.com/boxgate/boxgate/internal/review"
	"github.com/boxgate/boxgate/internal/runtime/direct"
	"github.com/boxgate/boxgate/internal/secret"
	"github.com/boxgate/boxgate/internal/space"
	"github.com/boxgate/boxgate/internal/web"
	"github.com/boxgate/boxgate/internal/web/app"
	"github.com/boxgate/boxgate/internal/webhook"
	"github.com/boxgate/boxgate/storage"
)

// KeepAudit is how long entries of the audit log are kept unless the operator says.
const KeepAudit = 30 * 24 * time.Hour

// Settings are everything that a reload can change.
type Settings struct {
	Boxes      box.Settings
	API        api.Settings
	AdminToken string
	Guard      guard.Config
	KeepAudit  time.Duration
	Egress     egress.Settings
	Monitors   edge.Monitors
	Spaces     space.Settings
	Webhooks   []*webhook.Hook
}

// A Gateway serves the boxes of one data directory.
type Gateway struct {
	Edge *edge.Edge

	rest, e2b, app  http.Handler
	signIn          *web.SignIn
	parts           api.Gateway
	store           *storage.Store
	egress          *egress.Proxy
	outbox          *webhook.Outbox
	configured      chan struct{} // closed once there are policies to judge by
	firstConfigured func()
	stopListening   func() error
	quiesce         func() int
}

// StoreDir returns where a data directory has its store.
func StoreDir(dataDir string) string { return filepath.Join(dataDir, "store") }

// Open takes over a data directory, and picks up the boxes that are still running.
func Open(dataDir string, boxes box.Settings, log *slog.Logger) (_ *Gateway, err error) {
	g := &Gateway{parts: api.Gateway{Log: log}, configured: make(chan struct{})}
	g.firstConfigured = sync.OnceFunc(func() {
		close(g.configured)
		g.parts.Desk.Start()
	})
	if g.store, err = storage.Open(StoreDir(dataDir), log); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, g.store.Close())
		}
	}()
	if err := os.RemoveAll(ScratchDir(dataDir)); err != nil {
		return nil, err
	}
	parts := &g.parts
	signingKey, err := auth.SecretInFile(filepath.Join(dataDir, "signing.key"))
	if err != nil {
		return nil, err
	}
	if parts.Tokens, err = auth.Load(g.store, signingKey); err != nil {
		return nil, err
	}
	if parts.Fleet, err = box.Load(g.store, boxes, log); err != nil {
		return nil, err
	}
	if err := g.openVault(dataDir); err != nil {
		return nil, err
	}
	if g.outbox, err = webhook.Open(g.store, log); err != nil {
		return nil, err
	}
	if parts.Desk, err = review.Load(g.store, filepath.Join(dataDir, "reports"), parts.Fleet, g.outbox, log); err != nil {
		return nil, err
	}
	if err := g.openGuard(log); err != nil {
		return nil, err
	}
	if parts.Yard, err = space.Load(space.Parts{
		DataDir: dataDir, Store: g.store, Fleet: parts.Fleet, Desk: parts.Desk, Guard: parts.Guard, Vault: parts.Vault, Log: log,
		Proxy: g.egress.Lend, RunOnHost: direct.RunScript, EndOnHost: direct.EndScript,
	}); err != nil {
		parts.Audit.Close()
		return nil, err
	}
	g.rest = api.NewREST(parts, mcpserver.New(parts).Serve)
	g.e2b = e2b.New(parts)
	g.app = app.New(parts)
	g.signIn = web.NewSignIn(parts.Tokens, parts.Fleet)
	g.Edge = edge.New(parts.Fleet, parts.Tokens, parts.Guard, g.signIn, web.NewShare(parts.Desk, parts.Tokens, log), log)
	if g.stopListening, err = boxes.Runtime.Listen(parts.Fleet.Greet); err != nil {
		parts.Audit.Close()
		return nil, err
	}
	g.quiesce = sync.OnceValue(func() int {
		defer g.stopListening() //nolint:errcheck // nothing more can be done about it
		defer parts.Guard.Shut()
		parts.Yard.Close()
		return parts.Fleet.Close()
	})
	parts.Fleet.Start()
	return g, nil
}

// openVault gives the fleet its secrets, and the MCP servers that use them.
func (g *Gateway) openVault(dataDir string) error {
	parts, keyFile := &g.parts, filepath.Join(dataDir, "sealing.key")
	key, err := auth.SecretInFile(keyFile)
	if err != nil {
		return err
	}
	if parts.Vault, err = secret.Load(g.store, key); err != nil {
		return fmt.Errorf("%w; restore %s from a backup", err, keyFile)
	}
	parts.Fleet.Vault, parts.Hub = parts.Vault, boxmcp.New(parts.Vault)
	parts.Fleet.OnStop = append(parts.Fleet.OnStop, func(b *box.Box) { parts.Hub.End(b, slices.Collect(maps.Keys(b.MCPServers()))...) })
	return nil
}

// Hide returns text without any team's secrets.
func (g *Gateway) Hide(text string) string { return g.parts.Vault.Hide(text) }

// ScratchDir returns where a data directory has work in progress, which a start clears.
func ScratchDir(dataDir string) string { return filepath.Join(dataDir, "scratch") }

// Configure applies settings. When it returns, the policies of earlier settings are no longer in use.
func (g *Gateway) Configure(s Settings) {
	g.parts.Fleet.Configure(s.Boxes)
	g.parts.Tokens.SetOperator(s.AdminToken)
	g.parts.Audit.KeepFor(s.KeepAudit)
	g.parts.Guard.Configure(s.Guard)
	g.egress.Configure(s.Egress)
	g.parts.Configure(s.API)
	g.signIn.SetAPIOrigin(s.API.Origin)
	g.parts.Desk.SetAppOrigin(s.API.Origin)
	g.outbox.Configure(s.Webhooks)
	g.Edge.SetMonitors(s.Monitors)
	g.parts.Yard.Configure(s.Spaces)
	g.firstConfigured()
}

// SoleBox makes or wakes the one box of a gateway that serves a directory, and returns its id.
func (g *Gateway) SoleBox(dir string) (string, error) {
	b, err := g.parts.Fleet.Sole(dir)
	if err != nil {
		return "", err
	}
	return b.ID(), nil
}

// StopBoxes stops every box, and returns how many had not stopped already.
func (g *Gateway) StopBoxes(reason string) (stopped int, err error) {
	for b := range g.parts.Fleet.All() {
		if b.State() != box.Stopped {
			stopped++
		}
		err = errors.Join(err, b.ForceStop(reason))
	}
	return stopped, err
}

// Quiesce freezes the boxes and ends every stream and wait, so that servers can
// finish their requests. It returns how many boxes it left frozen.
func (g *Gateway) Quiesce() int { return g.quiesce() }

// Close quiesces the gateway, and releases its data directory.
func (g *Gateway) Close() error {
	g.Quiesce()
	g.parts.Desk.Close()
	g.outbox.Close()
	g.parts.Audit.Close()
	return g.store.Close()
}
