// Allowlist denies the programs and the hosts that its settings do not list.
package main

import (
	"errors"

	"github.com/boxgate/boxgate/policies/abi"
	"github.com/boxgate/boxgate/policies/rule"
	"github.com/boxgate/boxgate/policies/sdk"
)

func init() { sdk.Register(newPolicy()) }

func newPolicy() sdk.Policy {
	programs, hosts := rule.Spawns(), rule.Destinations()
	return sdk.Policy{
		Settings: map[string]func([]string) error{
			"programs": allowOnly(programs, "it is not on the list of allowed programs; use one that is, or ask the operator to add it"),
			"hosts":    allowOnly(hosts, "it is not on the list of allowed hosts; use one that is, or ask the operator to add it"),
		},
		Start: func(p *sdk.Policy) error {
			if programs.Empty() && hosts.Empty() {
				return errors.New("it needs the setting programs or hosts, as in: programs make git")
			}
			if !programs.Empty() {
				p.ProcessSpawn = programs.Judge
			}
			if !hosts.Empty() {
				p.NetworkEgress = hosts.Judge
			}
			return nil
		},
	}
}

func allowOnly(list *rule.List, reason string) func([]string) error {
	return func(patterns []string) error {
		if len(patterns) == 0 {
			return errors.New("list at least one pattern")
		}
		for _, pattern := range patterns {
			if pattern == "*" {
				return errors.New("* would allow everything; leave the setting out instead")
			}
			if err := list.Add(abi.Allow, pattern, ""); err != nil {
				return err
			}
		}
		return list.Add(abi.Deny, "*", reason)
	}
}

func main() {}
