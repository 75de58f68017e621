package caddymodule

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
)

// An option is one kind of line in a block.
type option struct {
	example    string // a correct line, which starts with the option's name
	repeatable bool
	parse      parser
}

const (
	once       = false
	repeatable = true
	// anyName is the name of an option that takes every line that no other does.
	anyName = "name"
)

// A parser reads the rest of a line, and its block if it has one.
type parser func(*caddyfile.Dispenser) error

func (o option) name() string { return strings.Fields(o.example)[0] }

// A lineError has its place in the file already.
type lineError struct{ error }

// parseBlock reports each mistake with its line, and a line that would be right.
func parseBlock(d *caddyfile.Dispenser, block string, options []option) error {
	seen := map[string]bool{}
	for nesting := d.Nesting(); d.NextBlock(nesting); {
		name, line := d.Val(), d.NewFromNextSegment()
		line.Next()
		i := slices.IndexFunc(options, func(o option) bool { return o.name() == name || o.name() == anyName })
		if i < 0 {
			return lineError{line.Err(unknownOption(block, name, options))}
		}
		if seen[name] && !options[i].repeatable {
			return lineError{line.Errf("%s is given twice; keep one", name)}
		}
		seen[name] = true
		err := options[i].parse(line)
		if err == nil && line.NextBlock(0) {
			err = errors.New("it takes no block")
		}
		if _, placed := errors.AsType[lineError](err); placed {
			return err
		}
		if err != nil {
			return lineError{line.Errf("%s: %s; for example: %s", name, strings.TrimPrefix(err.Error(), name+" "), options[i].example)}
		}
	}
	return nil
}

func unknownOption(block, name string, options []option) string {
	if slices.Contains([]string{"mount", "memory", "cpus", "processes", "spawn_check"}, name) {
		return name + " belongs in the runtime's own block: runtime local { … }"
	}
	var names []string
	for _, o := range options {
		if strings.EqualFold(o.name(), strings.ReplaceAll(name, "-", "_")) {
			return fmt.Sprintf("%s has no option %s; write %s", block, name, o.name())
		}
		names = append(names, o.name())
	}
	return fmt.Sprintf("%s has no option %s; its options are %s", block, name, strings.Join(names, ", "))
}

// value parses a line's one argument into target.
func value[T any](target *T, parse func(string) (T, error)) parser {
	return func(d *caddyfile.Dispenser) (err error) {
		args := d.RemainingArgs()
		if len(args) != 1 {
			return fmt.Errorf("it takes one value, and has %d", len(args))
		}
		*target, err = parse(args[0])
		return err
	}
}

func verbatim(s string) (string, error) { return s, nil }

// text takes a string that parse accepts. One with a placeholder is checked later, when that has been replaced.
func text[T any](target *string, parse func(string) (T, error)) parser {
	return value(target, func(s string) (_ string, err error) {
		if !strings.Contains(s, "{") {
			_, err = parse(s)
		}
		return s, err
	})
}
