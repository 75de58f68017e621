package caddymodule

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/space"
)

// Spaces is how repos are registered, and how their scripts run.
type Spaces struct {
	// RepoRoots are the directories under which any team's admin may register a
	// path. Default: only the gateway's own admin can register one
	RepoRoots []string `json:"repo_roots,omitempty"`

	// ScriptsOnHost are the teams whose scripts run on the host, as the gateway's
	// user. That gives their admins all that this user has. Default: none
	ScriptsOnHost []string `json:"scripts_on_host,omitempty"`

	// SetupTimeout is how long a setup script may take. Default: 5m
	SetupTimeout caddy.Duration `json:"setup_timeout,omitempty"`

	// ArchiveTimeout is how long an archive script may take. Default: 2m
	ArchiveTimeout caddy.Duration `json:"archive_timeout,omitempty"`

	// CleanAfter is how long after its last use a space is removed. Default: 14d
	CleanAfter caddy.Duration `json:"clean_after,omitempty"`
}

func (s Spaces) settings() (space.Settings, error) {
	for _, root := range s.RepoRoots {
		if !filepath.IsAbs(root) {
			return space.Settings{}, fmt.Errorf("repo_root %s is not an absolute path", root)
		}
	}
	return space.Settings{
		RepoRoots: s.RepoRoots, HostTeams: s.ScriptsOnHost,
		SetupTimeout:   cmp.Or(time.Duration(s.SetupTimeout), 5*time.Minute),
		ArchiveTimeout: cmp.Or(time.Duration(s.ArchiveTimeout), 2*time.Minute),
		CleanAfter:     cmp.Or(time.Duration(s.CleanAfter), 14*24*time.Hour),
	}, nil
}

func (s *Spaces) parse(d *caddyfile.Dispenser) error {
	if d.NextArg() {
		return errors.New("it takes only a block")
	}
	return parseBlock(d, "spaces", []option{
		{"repo_root /srv/git", repeatable, s.parseRepoRoot},
		{"scripts_on_host default", once, func(d *caddyfile.Dispenser) error {
			if s.ScriptsOnHost = d.RemainingArgs(); len(s.ScriptsOnHost) == 0 {
				s.ScriptsOnHost = []string{auth.DefaultTeam}
			}
			return nil
		}},
		{"setup_timeout 5m", once, value(&s.SetupTimeout, parseDuration)},
		{"archive_timeout 2m", once, value(&s.ArchiveTimeout, parseDuration)},
		{"clean_after 14d", once, value(&s.CleanAfter, parseDuration)},
	})
}

func (s *Spaces) parseRepoRoot(d *caddyfile.Dispenser) error {
	var root string
	if err := value(&root, verbatim)(d); err != nil {
		return err
	}
	s.RepoRoots = append(s.RepoRoots, root)
	_, err := s.settings()
	return err
}
