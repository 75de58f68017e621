package policyset

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/boxgate/boxgate/internal/guard"
	"github.com/boxgate/boxgate/policies/abi"
	"github.com/boxgate/boxgate/policies/rule"
)

// A Rule is a spawn or egress line.
type Rule struct {
	// Decision is allow, prompt or deny.
	Decision string `json:"decision"`

	// Match is a command such as "git push", or a destination such as "*.example.com".
	// With * the rule is the default, for what no other matches.
	Match string `json:"match"`

	// Reason is shown with a prompt or a denial. Default: it quotes the rule.
	Reason string `json:"reason,omitempty"`

	// Audit has the rule's verdicts recorded, and not enforced.
	Audit bool `json:"audit,omitempty"`
}

// rules is a policy made of the two lists.
type rules struct {
	name          string
	spawn, egress *rule.List
}

func (r rules) Name() string { return r.name }

func (r rules) Subscribes(action abi.Action) bool {
	return action == abi.ProcessSpawn && !r.spawn.Empty() || action == abi.NetworkEgress && !r.egress.Empty()
}

func (r rules) Judge(_ context.Context, req *abi.Request) (abi.Verdict, error) {
	if req.Action == abi.ProcessSpawn {
		return r.spawn.Judge(req), nil
	}
	return r.egress.Judge(req), nil
}

// CheckRules reports what is wrong with the rules.
func (c Config) CheckRules() error {
	_, err := c.loadRules()
	return err
}

// loadRules makes a second policy of the rules in audit mode.
func (c Config) loadRules() (loaded guard.Config, err error) {
	for _, audit := range []bool{false, true} {
		r := rules{guard.RulesName, rule.Spawns(), rule.Destinations()}
		if err := errors.Join(fill(r.spawn, "spawn", c.Spawn, audit), fill(r.egress, "egress", c.Egress, audit)); err != nil {
			return loaded, err
		}
		if audit {
			r.name, loaded.AuditEgress = guard.AuditRulesName, *r.egress
		} else {
			loaded.Egress = *r.egress
		}
		if !r.spawn.Empty() || !r.egress.Empty() {
			loaded.Policies = append(loaded.Policies, guard.Installed{Policy: r, Audit: audit})
		}
	}
	return loaded, nil
}

// fill adds the rules of one mode. A default that is tried in audit mode needs what the enforced rules allow.
func fill(list *rule.List, kind string, lines []Rule, audit bool) error {
	if audit && !slices.ContainsFunc(lines, func(line Rule) bool { return line.Audit }) {
		return nil
	}
	for _, line := range lines {
		decision, err := abi.ParseDecision(line.Decision)
		if err == nil && (line.Audit == audit || audit && decision == abi.Allow && line.Match != "*") {
			err = list.Add(decision, line.Match, line.Reason)
		}
		if err != nil {
			return fmt.Errorf("%s %w", kind, err)
		}
	}
	return nil
}
