package main

import (
	"slices"
	"strings"

	"github.com/boxgate/boxgate/policies/rule"
	"github.com/boxgate/boxgate/policies/sdk"
)

// pushValued are the options whose value can be the next word.
var pushValued = []string{"--push-option", "--repo", "--receive-pack", "--exec", "--recurse-submodules"}

// forcesPush reports whether git's arguments make a push that can overwrite history.
func forcesPush(args []sdk.Word) bool {
	subcommand, args := nextOperand(args, rule.GitValued)
	if subcommand != "push" {
		return false
	}
	var force, dryRun bool
	for i := 0; i < len(args); i++ {
		text := args[i].Text
		if !isOption(text) {
			continue
		}
		option, _, _ := strings.Cut(text, "=")
		flags, value, valued := strings.Cut(shortFlags(text), "o")
		switch {
		case strings.HasPrefix(text, "+"),
			abbreviates(option, "--for", "--force-with-lease"),
			abbreviates(option, "--m", "--mirror"):
			force = true
		case abbreviates(text, "--dr", "--dry-run"):
			dryRun = true
		case abbreviates(text, "--no-dr", "--no-dry-run"):
			dryRun = false
		case slices.Contains(pushValued, text), valued && value == "":
			i++
		}
		force = force || strings.Contains(flags, "f")
		dryRun = dryRun || strings.Contains(flags, "n")
	}
	return force && !dryRun
}
