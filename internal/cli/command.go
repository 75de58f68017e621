package cli

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

// A command is a row of the CLI's tables. Its arguments and flags become the
// fields of a request, which goes to its route unless it has a function to run.
type command struct {
	// use is the name, then the arguments by their fields' names: <needed>, [optional], and many... at the end.
	use, short, long string
	example          string // lines, without their indent
	flags            []flag
	passFlags        bool // flags after the first argument are arguments

	route   string            // a method and a path, in which {name} takes a field
	prepare func(*call) error // changes the fields before they are sent
	show    view              // prints the reply as text
	verdict func(reply) error // fails the command for what the reply says, in either form of output

	run      func(*call) error
	children []command
}

// A flag fills a field. Its value is the default, and gives the type; a zero one is sent only if it is given.
type flag struct {
	field string
	names string // the long one, and perhaps a letter
	value any
	usage string
}

// pairs is the type of a flag that is repeated with NAME=value.
type pairs []string

// A call is a command with what it was given.
type call struct {
	*options
	ctx    context.Context
	fields map[string]any
}

func (c *call) text(field string) string {
	text, _ := c.fields[field].(string)
	return text
}

// take returns a field that is for the CLI, and not to be sent.
func take[T any](c *call, field string) T {
	value, _ := c.fields[field].(T)
	delete(c.fields, field)
	return value
}

func (c command) build(o *options) *cobra.Command {
	cmd := &cobra.Command{Use: c.use, Short: c.short, Args: cobra.NoArgs}
	if c.long != "" {
		cmd.Long = c.short + ".\n\n" + c.long
	}
	if c.children != nil {
		var examples []string
		for _, child := range c.children {
			cmd.AddCommand(child.build(o))
			examples = append(examples, strings.SplitN(child.example, "\n", 2)[0])
		}
		c.example = strings.Join(examples, "\n")
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	} else {
		c.makeRunnable(cmd, o)
	}
	cmd.Example = "  " + strings.ReplaceAll(c.example, "\n", "\n  ")
	return cmd
}

func (c command) makeRunnable(cmd *cobra.Command, o *options) {
	params := parseParams(c.use)
	values := make([]func() (any, error), len(c.flags))
	for i, f := range c.flags {
		values[i] = f.declare(cmd)
	}
	cmd.Flags().SetInterspersed(!c.passFlags)
	cmd.Args, cmd.ValidArgsFunction = params.check, params.completer(o)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in := &call{o, cmd.Context(), params.fields(args)}
		for i, f := range c.flags {
			value, err := values[i]()
			if err != nil {
				return err
			}
			if value != nil {
				in.fields[f.field] = value
			}
		}
		if box := take[string](in, "box"); box != "" {
			in.gateway.Box = box
		}
		if c.prepare != nil {
			if err := c.prepare(in); err != nil {
				return err
			}
		}
		if c.run != nil {
			return c.run(in)
		}
		return c.send(in)
	}
}

// declare adds the flag, and returns a function that gives its value, or nil if there is none to send.
func (f flag) declare(cmd *cobra.Command) func() (any, error) {
	name, letter, _ := strings.Cut(f.names, " ")
	flags := cmd.Flags()
	switch usual := f.value.(type) {
	case bool:
		return valueOf(cmd, name, flags.BoolP(name, letter, usual, f.usage))
	case int:
		return valueOf(cmd, name, flags.IntP(name, letter, usual, f.usage))
	case []string:
		list := flags.StringSliceP(name, letter, nil, f.usage)
		return func() (any, error) { return ifGiven(*list, len(*list) > 0), nil }
	case pairs:
		list := flags.StringArrayP(name, letter, nil, f.usage)
		return func() (any, error) {
			values := map[string]string{}
			for _, pair := range *list {
				key, value, ok := strings.Cut(pair, "=")
				if !ok || !utf8.ValidString(pair) {
					return nil, fmt.Errorf("--%s takes NAME=value, in UTF-8", name)
				}
				values[key] = value
			}
			return ifGiven(values, len(values) > 0), nil
		}
	default:
		return valueOf(cmd, name, flags.StringP(name, letter, usual.(string), f.usage))
	}
}

func valueOf[T comparable](cmd *cobra.Command, name string, value *T) func() (any, error) {
	return func() (any, error) { return ifGiven(*value, *value != *new(T) || cmd.Flags().Changed(name)), nil }
}

func ifGiven(value any, given bool) any {
	if !given {
		return nil
	}
	return value
}
