package space

import (
	"context"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/guard"
)

// A Kind is when a script runs.
type Kind string

// The kinds.
const (
	Setup   Kind = "setup"   // on a new checkout
	Archive Kind = "archive" // just before one is destroyed
)

// Scripts are a repo's. An empty one does not run.
type Scripts struct {
	Setup   string   `json:"setup"`
	Archive string   `json:"archive"`
	Secrets []string `json:"secrets" doc:"Names of the team's secrets that both get as variables"`
}

// Of returns the script of a kind.
func (s *Scripts) Of(kind Kind) *string {
	if kind == Setup {
		return &s.Setup
	}
	return &s.Archive
}

// A ScriptChange leaves as it is what it leaves out.
type ScriptChange struct {
	Setup   *string  `json:"setup,omitempty" doc:"Text for bash -lc. Empty for none"`
	Archive *string  `json:"archive,omitempty"`
	Secrets []string `json:"secrets,omitempty" maxItems:"256" doc:"Names of the team's secrets that both get as variables"`
}

// OnHost reports whether a team's scripts run on the host.
func (y *Yard) OnHost(team string) bool { return slices.Contains(y.settings.Load().HostTeams, team) }

// judge has the policies rule on a script's text, and returns the clearance to run it with.
func (y *Yard) judge(ctx context.Context, who guard.Subject, r *Repo, script string) (string, error) {
	rechecked := !y.OnHost(r.Team) && y.Fleet.Settings().Runtime.ChecksSpawns()
	return y.Guard.CheckCommand(ctx, who, guard.Script{Text: script, Dir: box.WorkDir + "/" + r.Name, Rechecked: rechecked})
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Admit makes a script what it would be if it had been saved on Linux, and has the policies judge it. It may wait for a person.
func (y *Yard) Admit(ctx context.Context, who auth.Identity, r *Repo, kind Kind, script *string) error {
	if *script = lineEnds.Replace(strings.TrimPrefix(*script, "\uFEFF")); strings.TrimSpace(*script) == "" {
		*script = ""
		return nil
	}
	if err := box.CheckScript(string(kind), *script); err != nil {
		return err
	}
	_, err := y.judge(ctx, guard.Subject{Actor: who.Name, Role: string(who.Role), Team: r.Team, Box: r.ID}, r, *script)
	return err
}

// SetScripts stores scripts that have been admitted.
func (y *Yard) SetScripts(who auth.Identity, ref string, change ScriptChange) (*Repo, error) {
	if _, err := y.Vault.Values(who.Team, change.Secrets); err != nil {
		return nil, err
	}
	return y.editRepo(who.Team, ref, func(r *Repo) {
		r.Author = who.Name
		for kind, script := range map[Kind]*string{Setup: change.Setup, Archive: change.Archive} {
			if script != nil {
				*r.Scripts.Of(kind) = *script
			}
		}
		if change.Secrets != nil {
			r.Scripts.Secrets = change.Secrets
		}
	})
}
