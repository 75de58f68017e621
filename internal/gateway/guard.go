package gateway

import (
	"context"
	"log/slog"
	"net"

	"github.com/boxgate/boxgate/internal/audit"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/egress"
	"github.com/boxgate/boxgate/internal/guard"
)

// openGuard puts the guard, with its audit log, at the fleet's gates.
func (g *Gateway) openGuard(log *slog.Logger) (err error) {
	parts := &g.parts
	if parts.Audit, err = audit.Open(g.store, log); err != nil {
		return err
	}
	alive := map[string]bool{}
	for b := range parts.Fleet.All() {
		alive[b.ID()] = b.State() != box.Stopped
	}
	if parts.Guard, err = guard.New(g.store, parts.Audit, alive, log); err != nil {
		parts.Audit.Close()
		return err
	}
	parts.Guard.Masks = parts.Vault.Masks
	g.egress = egress.New(parts.Guard)
	parts.Fleet.OnStop = append(parts.Fleet.OnStop, func(b *box.Box) { parts.Guard.Forget(b.ID()) })
	parts.Fleet.Gates = box.Gates{
		Spawn: func(ctx context.Context, b *box.Box, spawn wire.Spawn, patient bool) (wire.Ruling, error) {
			if err := g.awaitSettings(ctx); err != nil {
				return wire.Ruling{}, err
			}
			return parts.Guard.CheckSpawn(ctx, b.Team(), b.ID(), spawn, patient)
		},
		Egress: func(ctx context.Context, b *box.Box, conn net.Conn) {
			if g.awaitSettings(ctx) == nil {
				g.egress.Serve(ctx, b, conn)
			}
		},
	}
	return nil
}

// awaitSettings holds back boxes that were running before the gateway, and ask before it has its policies.
func (g *Gateway) awaitSettings(ctx context.Context) error {
	select {
	case <-g.configured:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
