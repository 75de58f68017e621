// Package rule is the patterns of the Caddyfile's spawn and egress lines, and how
// a list of them decides. A Wasm policy can use it too.
package rule

import (
	"errors"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/policies/abi"
)

// A command is a pattern such as "git push --force". Its operands must be the
// first that the program gets, and its options may stand anywhere.
type command struct {
	program  string
	words    []string // all after the program
	operands []string
	options  []option
}

// An option has a value only where the program is known to take one.
type option struct{ name, value string }

func parseCommand(text string) (pattern, error) {
	words := strings.Fields(text)
	c := &command{program: words[0], words: words[1:]}
	if strings.HasPrefix(c.program, "-") || strings.Contains(c.program, "=") || strings.Contains(c.program, "/") && c.program[0] != '/' {
		return nil, errors.New(c.program + " is neither a program's name nor an absolute path")
	}
	for _, word := range words {
		if slices.Contains([]string{"&&", "||", "|", ";"}, word) || strings.HasSuffix(word, ",") {
			return nil, errors.New("a rule is about one command, and cannot have " + word + "; give each its own line")
		}
		if strings.ContainsAny(word, `'"`) {
			return nil, errors.New("a pattern takes no quotes; write * for a word with spaces")
		}
	}
	own := &abi.Request{Program: c.program}
	for i, onlyOperands := 0, false; i < len(c.words); i++ {
		switch word := c.words[i]; {
		case onlyOperands || !isOption(word):
			c.operands = append(c.operands, word)
		case word == "--":
			onlyOperands = true
		case takesValue(own, word) == surely && i+1 < len(c.words):
			i++
			c.options = append(c.options, option{word, c.words[i]})
		default:
			c.options = append(c.options, option{name: word})
		}
	}
	return c, nil
}

func isOption(word string) bool { return len(word) > 1 && word[0] == '-' }

func (c *command) match(req *abi.Request) fit {
	best := c.matchProgram(req)
	args := req.Args()
	if best == no || c.leads(args) {
		return best
	}
	for _, o := range c.options {
		if o.value == "" {
			best = min(best, matchOption(o.name, args))
		} else {
			best = min(best, o.matchValue(args))
		}
	}
	best = min(best, c.matchOperands(req))
	if best < perhaps && slices.ContainsFunc(req.Args(), func(word abi.Word) bool { return word.Kind != abi.Literal }) {
		return untold
	}
	return best
}

// leads reports whether the arguments begin just as the pattern is written.
func (c *command) leads(args []abi.Word) bool {
	return len(args) >= len(c.words) && slices.EqualFunc(c.words, args[:len(c.words)], func(word string, arg abi.Word) bool {
		return Glob(word, arg.Text) && isOption(word) == isOption(arg.Text)
	})
}

func (c *command) matchProgram(req *abi.Request) fit {
	byPath := c.program[0] == '/'
	switch {
	case req.Program == "":
		return untold
	case byPath && (Glob(c.program, req.Program) || Glob(c.program, req.Executable)),
		!byPath && (Glob(c.program, req.Name()) || req.TargetName() != "" && Glob(c.program, req.TargetName())):
		return surely
	case byPath && req.Phase == abi.PhaseCommand: // PATH or a link may lead there
		return untold
	}
	return no
}

// matchValue is never sure: after an operand, python's -m is a script's own option.
func (o option) matchValue(args []abi.Word) fit {
	for i, arg := range args {
		value, named := strings.CutPrefix(arg.Text, o.name)
		if value == "" && i+1 < len(args) {
			value = args[i+1].Text
		}
		if named && Glob(o.value, strings.TrimPrefix(value, "=")) {
			return perhaps
		}
	}
	return no
}

// matchOption takes -rf to be perhaps the same as -fr, or -r -f.
func matchOption(option string, args []abi.Word) fit {
	const mostLetters = 3 // more make a word, as in find -delete
	missing := option[1:]
	for _, arg := range args {
		if arg.Text == "--" {
			break
		}
		if name, _, _ := strings.Cut(arg.Text, "="); Glob(option, arg.Text) || option == name {
			return surely
		}
		if len(option) <= 1+mostLetters && isOption(arg.Text) && arg.Text[1] != '-' {
			for _, letter := range arg.Text[1:] {
				missing = strings.ReplaceAll(missing, string(letter), "")
			}
		}
	}
	if missing == "" {
		return perhaps
	}
	return no
}

// matchOperands follows every way to read the arguments, since a word after an
// unknown option may be its value or an operand.
func (c *command) matchOperands(req *abi.Request) fit {
	var found, strayed bool
	// Bit i is set if some reading has matched i operands so far.
	readings, all := uint64(1), uint64(1)<<len(c.operands)
	value, onlyOperands := no, false
	for _, arg := range req.Args() {
		if found, readings = found || readings&all != 0, readings&^all; readings == 0 {
			break
		}
		switch isValue := value; {
		case isValue == surely:
			value = no
		case !onlyOperands && isOption(arg.Text):
			onlyOperands, value = arg.Text == "--", takesValue(req, arg.Text)
		default:
			var next uint64
			if value = no; isValue == perhaps {
				next = readings
			}
			for i, operand := range c.operands {
				if readings&(1<<i) != 0 && Glob(operand, arg.Text) {
					next |= 2 << i
				} else if readings&(1<<i) != 0 {
					strayed = true
				}
			}
			readings = next
		}
	}
	switch {
	case !found && readings&all == 0:
		return no
	case strayed || readings&^all != 0:
		return perhaps
	}
	return surely
}

// Glob reports whether text fits a pattern in which * stands for any run of characters.
func Glob(pattern, text string) bool {
	first, rest, wild := strings.Cut(pattern, "*")
	text, ok := strings.CutPrefix(text, first)
	if !ok || !wild {
		return ok && text == ""
	}
	for {
		part, after, more := strings.Cut(rest, "*")
		if !more {
			return strings.HasSuffix(text, part)
		}
		if _, text, ok = strings.Cut(text, part); !ok {
			return false
		}
		rest = after
	}
}
