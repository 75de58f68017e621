package box

import (
	"context"
	"slices"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

// A Vault has the values of teams' secrets.
type Vault interface {
	// Values returns those of the named secrets that exist, and an error if any does not.
	Values(team string, names []string) (map[string]string, error)
}

// secrets returns the box's own, less any that have been deleted, and those that a command asks for.
func (b *Box) secrets(l *link, more []string) (map[string]string, error) {
	record := b.record.Load()
	own, _ := b.fleet.Vault.Values(record.Team, record.Secrets)
	asked, err := b.fleet.Vault.Values(record.Team, more)
	if len(own)+len(asked) > 0 && !l.can(wire.CanUseTools) {
		return nil, errOldDaemon
	}
	return merged(own, asked), err
}

// SetSecrets replaces the secrets that each of the box's commands and services gets from its next start.
func (b *Box) SetSecrets(ctx context.Context, names []string) error {
	lease, err := b.Use(ForOperation)
	if err != nil {
		return err
	}
	defer lease.End()
	if _, err := b.secrets(lease.link, names); err != nil {
		return err
	}
	if err := b.rewire(func(r *Record) error { r.Secrets = slices.Compact(slices.Sorted(slices.Values(names))); return nil }); err != nil {
		return err
	}
	return b.Explain(b.supervise(context.WithoutCancel(ctx), lease.link))
}

// RenewSecrets tells a team's boxes that are awake of changed values. The others learn as they wake.
func (f *Fleet) RenewSecrets(team string) {
	for b := range f.All() {
		if b.Team() == team && len(b.record.Load().Secrets) > 0 {
			b.power.Lock()
			if l := b.live.Load(); !l.lost() {
				_ = b.supervise(f.life, l) // one that fails is told at its next wake
			}
			b.power.Unlock()
		}
	}
}
