package guard

import (
	"slices"
	"strings"

	"github.com/boxgate/boxgate/policies/abi"
)

// options maps names, such as -u and --user, to their values.
type options map[string]abi.Word

func (o options) get(spellings ...string) (abi.Word, bool) {
	for _, name := range spellings {
		if value, ok := o[name]; ok {
			return value, true
		}
	}
	return abi.Word{}, false
}

func (o options) has(spellings ...string) bool {
	_, ok := o.get(spellings...)
	return ok
}

// splitOptions reads the options before the first operand, as getopt would.
// valued names those that take a value.
func splitOptions(args []abi.Word, valued []string) (found options, operands []abi.Word) {
	found = options{}
	for len(args) > 0 && len(args[0].Text) > 1 && args[0].Text[0] == '-' {
		arg := args[0]
		if args = args[1:]; arg.Text == "--" {
			break
		}
		name, value, attached := strings.Cut(arg.Text, "=")
		if !strings.HasPrefix(name, "--") {
			name, value = found.addFlags(arg.Text[1:], valued)
			attached = value != ""
		}
		found[name] = abi.Word{Text: value, Kind: arg.Kind}
		if !attached && slices.Contains(valued, name) && len(args) > 0 {
			found[name], args = args[0], args[1:]
		}
	}
	return found, args
}

// addFlags notes a group of letters as far as one that takes a value. It returns
// the last that it noted, and the text after it.
func (o options) addFlags(letters string, valued []string) (name, rest string) {
	for rest = letters; rest != "" && !slices.Contains(valued, name); rest = rest[1:] {
		name = "-" + rest[:1]
		o[name] = abi.Word{}
	}
	return name, rest
}
