package main

import (
	"path"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/policies/sdk"
)

// A publisher is a tool that can publish a package.
type publisher struct {
	verb     string   // the subcommand that does
	shortest string   // how far the tool lets it be abbreviated, if at all
	groups   []string // subcommands that can come before it
	valued   []string // options whose value can be the next word
	runs     bool     // it runs a project's own tools, named directly or after one of the runners
}

var (
	nodeValued = []string{
		"-C", "-F", "--dir", "--cwd", "--prefix", "--filter", "--workspace", "--registry", "--userconfig",
		"--loglevel", "--tag", "--access", "--otp", "--cache", "--from", "--include", "--exclude",
	}
	pythonValued = []string{"-C", "-P", "-p", "--directory", "--project", "--config", "--config-file", "--cache-dir", "--color"}

	runners = []string{"exec", "x", "dlx", "run", "tool"}

	publishers = map[string]*publisher{
		"npm":       {verb: "publish", runs: true, shortest: "pu", valued: append([]string{"-w"}, nodeValued...)},
		"pnpm":      {verb: "publish", runs: true, groups: []string{"recursive"}, valued: nodeValued},
		"yarn":      {verb: "publish", runs: true, groups: []string{"npm", "workspaces", "foreach"}, valued: append([]string{"workspace"}, nodeValued...)},
		"bun":       {verb: "publish", runs: true, valued: nodeValued},
		"deno":      {verb: "publish"},
		"jsr":       {verb: "publish"},
		"lerna":     {verb: "publish", valued: nodeValued},
		"changeset": {verb: "publish"},
		"vsce":      {verb: "publish"},
		"cargo":     {verb: "publish", valued: []string{"-C", "-Z", "--config", "--color"}},
		"twine":     {verb: "upload"},
		"poetry":    {verb: "publish", runs: true, valued: pythonValued},
		"uv":        {verb: "publish", runs: true, valued: pythonValued},
		"pdm":       {verb: "publish", runs: true, valued: pythonValued},
		"hatch":     {verb: "publish", runs: true, valued: pythonValued},
		"flit":      {verb: "publish", valued: []string{"-f", "--ini-file"}},
		"maturin":   {verb: "publish"},
		"gem":       {verb: "push", shortest: "pu", valued: []string{"-C", "--config-file"}},
		"nuget":     {verb: "push"},
		"dotnet":    {verb: "push", groups: []string{"nuget"}},
		"dart":      {verb: "publish", groups: []string{"pub"}},
		"flutter":   {verb: "publish", groups: []string{"pub"}},
		"mix":       {verb: "hex.publish"},
	}
)

// verbInitials marks the letters that the publishers' verbs start with.
var verbInitials = func() (initials [256]bool) {
	for _, tool := range publishers {
		initials[tool.verb[0]] = true
	}
	return initials
}()

// mayHaveVerb rules out most commands for far less than [publishes] takes.
func mayHaveVerb(args []sdk.Word) bool {
	for i := range args {
		if text := args[i].Text; text != "" && verbInitials[text[0]] {
			return true
		}
	}
	return false
}

// publishes reports whether the command would upload a package to a registry.
func publishes(program string, args []sdk.Word) bool {
	name := path.Base(strings.Replace(program, "@changesets/cli", "changeset", 1))
	if strings.HasPrefix(name, "python") { // python -m twine
		name, args = nextOperand(args, []string{"-W", "-X"})
	}
	name, _, _ = strings.Cut(name, "@") // npx lerna@9
	tool, ok := publishers[name]
	return ok && tool.isAsked(args) && !rehearses(name, args)
}

func (p *publisher) isAsked(args []sdk.Word) bool {
	for running := false; len(args) > 0; {
		var subcommand string
		switch subcommand, args = nextOperand(args, p.valued); {
		case slices.Contains(p.valued, subcommand): // yarn workspace <name>
			_, args = nextOperand(args, nil)
		case p.runs && slices.Contains(runners, subcommand):
			running = true
		case !running && slices.Contains(p.groups, subcommand):
		case !running && (subcommand == p.verb || p.shortest != "" && abbreviates(subcommand, p.shortest, p.verb)):
			return true
		default:
			return p.runs && publishes(subcommand, args)
		}
	}
	return false
}

// rehearses reports whether the arguments ask for a dry run or for help.
func rehearses(name string, args []sdk.Word) bool {
	dryRun := false
	for i, arg := range args {
		switch arg.Text {
		case "--help", "-h":
			return true
		case "--dry-run", "--dry-run=true":
			dryRun = i+1 == len(args) || args[i+1].Text != "false"
		case "--no-dry-run", "--dry-run=false":
			dryRun = false
		case "-n":
			dryRun = dryRun || name == "cargo"
		}
	}
	return dryRun
}
