package caddymodule

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/internal/box"

	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"

	"github.com/boxgate/boxgate/internal/policyset"
)

const auditWord = "audit"

// parsePolicy reads: policy <file> [audit] { … }
func (a *App) parsePolicy(d *caddyfile.Dispenser) error {
	args := d.RemainingArgs()
	if len(args) == 0 || len(args) > 1 && !slices.Equal(args[1:], []string{auditWord}) {
		return errors.New("it takes a file, and then perhaps audit; its settings go in a block")
	}
	m := policyset.Module{File: args[0], Audit: len(args) > 1, Settings: map[string][]string{}}
	if _, err := os.Stat(m.File); err != nil {
		return fmt.Errorf("%w; a relative path starts where caddy runs, and make build builds the shipped policies", err)
	}
	defer func() { a.Policies = append(a.Policies, m) }()
	return parseBlock(d, "policy", []option{
		{"fuel 250000000", once, value(&m.Fuel, parseCount[int64])},
		{"memory 64MiB", once, value(&m.Memory, parseModuleMemory)},
		{anyName + " value", repeatable, func(d *caddyfile.Dispenser) error {
			name := d.Val()
			m.Settings[name] = append(m.Settings[name], d.RemainingArgs()...)
			return nil
		}},
	})
}

// parseRules reads: [audit] <decision> <pattern>…, or [audit] default <decision>.
// patterns makes the words after the decision into one pattern or several.
func (a *App) parseRules(rules *[]policyset.Rule, patterns func(words []string) []string) parser {
	return func(d *caddyfile.Dispenser) error {
		name, args := d.Val(), d.RemainingArgs()
		var r policyset.Rule
		if r.Audit = len(args) > 0 && args[0] == auditWord; r.Audit {
			args = args[1:]
		}
		if len(args) == 2 && args[0] == "default" {
			args = []string{args[1], "*"}
		}
		if len(args) < 2 {
			return errors.New("it needs allow, prompt or deny and then what to match, or default and then one of those")
		}
		if args[1] == "default" || args[1] == auditWord {
			return fmt.Errorf("%s goes before %s", args[1], args[0])
		}
		if len(args) > 2 && slices.ContainsFunc(args, func(word string) bool { return strings.Contains(word, " ") }) {
			return errors.New("a word of a pattern cannot have a space; write * for it")
		}
		if err := parseBlock(d, name, []option{{`reason "open a pull request instead"`, once, value(&r.Reason, verbatim)}}); err != nil {
			return err
		}
		for _, pattern := range patterns(args[1:]) {
			r.Decision, r.Match = args[0], pattern
			*rules = append(*rules, r)
		}
		return a.CheckRules()
	}
}

func oneCommand(words []string) []string { return []string{strings.Join(words, " ")} }

func eachHost(words []string) []string { return words }

func parseModuleMemory(s string) (int64, error) {
	const page = 64 << 10
	size, err := box.ParseSize(s)
	if err == nil && size < page {
		err = fmt.Errorf("%s is less than one page, of 64KiB", s)
	}
	return size, err
}
