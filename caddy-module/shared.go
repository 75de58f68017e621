package caddymodule

import (
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/caddyserver/caddy/v2"

	"github.com/boxgate/boxgate/internal/gateway"
	"github.com/boxgate/boxgate/internal/shellword"
)

// gateways holds one gateway for each data directory, across reloads.
var gateways = caddy.NewUsagePool()

// shared is a gateway with the configurations that use it. The oldest one's
// settings are in force. Caddy cleans that one up only when it has accepted the
// next, so a configuration that is rejected changes nothing.
type shared struct {
	*gateway.Gateway
	dataDir string

	mu   sync.Mutex // guards apps
	apps []*App
}

func (a *App) acquire() error {
	value, _, err := gateways.LoadOrNew(a.dataDir, func() (caddy.Destructor, error) {
		g, err := gateway.Open(a.dataDir, a.settings.Boxes, lastingLog())
		return &shared{Gateway: g, dataDir: a.dataDir}, err
	})
	if err == nil {
		a.shared = value.(*shared)
	}
	return err
}

func (s *shared) enlist(a *App) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.apps = append(s.apps, a); len(s.apps) == 1 {
		s.adopt(a)
	}
}

func (s *shared) adopt(a *App) {
	s.Configure(a.settings)
	currentLog.Store(a.log)
	currentGateway.Store(s.Gateway)
}

func (a *App) release() error {
	s := a.shared
	if s == nil {
		return nil
	}
	s.mu.Lock()
	if s.apps = slices.DeleteFunc(s.apps, func(other *App) bool { return other == a }); len(s.apps) > 0 {
		s.adopt(s.apps[0])
	}
	s.mu.Unlock()
	_, err := gateways.Delete(a.dataDir)
	return err
}

// Destruct implements [caddy.Destructor].
func (s *shared) Destruct() error {
	if frozen := s.Quiesce(); frozen > 0 {
		self, _ := os.Executable() // it was found before any box was started
		lastingLog().Warn(fmt.Sprintf("boxes left frozen: %d. To resume them, start the gateway again. To remove them, run: %s",
			frozen, shellword.Join(self, appName, "stop-all", "--data-dir", s.dataDir)))
	}
	return s.Close()
}
