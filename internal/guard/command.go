package guard

import (
	"path"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/policies/abi"
)

// A command is a program or builtin that a script can run.
type command struct {
	id      int // counts from 1, in the order of finding
	argv    []abi.Word
	dir     string    // empty if unknown
	parent  parent    // the wrapper or shell that starts it, if the text shows one
	stdin   *abi.Word // nil if unknown
	inShell bool      // the shell itself runs it, so it can be a builtin and change the directory
	builtin bool      // or a function
	called  bool      // it can name a function, as what follows command or builtin cannot
}

type parent struct {
	id      int
	program string
}

func (c command) asParent() parent { return parent{c.id, c.program()} }

// builtins are bash's.
var builtins = names(`. : [ alias bg bind break builtin caller cd command compgen complete compopt continue declare dirs disown
	echo enable eval exec exit export false fc fg getopts hash help history jobs kill let local logout mapfile popd printf pushd pwd
	read readarray readonly return set shift shopt source suspend test times trap true type typeset ulimit umask unalias unset wait`)

// program returns what the command runs, or "" if the text does not tell.
func (c command) program() string {
	if len(c.argv) == 0 || c.argv[0].Kind != abi.Literal {
		return ""
	}
	return c.argv[0].Text
}

// output returns what the command prints, where it only passes text along.
func (c command) output() *abi.Word {
	switch name := path.Base(c.program()); {
	case name == "cat" && len(c.argv) == 1:
		return c.stdin
	case name == "echo":
		_, operands := splitOptions(c.argv[1:], nil)
		printed := joinWords(operands)
		if strings.Contains(printed.Text, `\`) { // echo may or may not interpret it
			printed.Kind = abi.Unresolved
		}
		return &printed
	default:
		return nil
	}
}

// child returns a command that c starts.
func (c command) child(argv []abi.Word) command {
	return command{argv: argv, dir: c.dir, parent: c.asParent(), stdin: c.stdin}
}

// record returns the command with its id.
func (f *finder) record(c command) command {
	size := len(c.argv)
	for _, word := range c.argv {
		size += len(word.Text)
	}
	if len(f.commands) == maxCommands {
		f.fail(errTooMany)
	}
	if c.id = len(f.commands) + 1; f.spend(size) {
		f.commands = append(f.commands, c)
	}
	return c
}

// run records a command and searches what it starts in turn.
func (f *finder) run(c command) {
	if len(c.argv) == 0 {
		return
	}
	_, declared := f.functions[c.program()]
	c.builtin = c.inShell && slices.Contains(builtins, c.program()) || c.called && declared
	if c = f.record(c); f.err != nil {
		return
	}
	if c.inShell {
		f.follow(c)
	}
	name, args := path.Base(c.argv[0].Text), c.argv[1:]
	if slices.Contains(shells, name) {
		f.shell(c, name)
	}
	switch name {
	case "eval":
		_, operands := splitOptions(args, nil)
		f.script(joinWords(operands), c.asParent())
	case "trap":
		if options, operands := splitOptions(args, nil); len(options) == 0 && len(operands) > 1 && operands[0].Text != "-" {
			f.later(func() { f.script(operands[0], c.asParent()) })
		}
	case "find":
		f.findActions(c)
	default:
		if w, args, ok := wrapperFor(name, args); ok {
			f.nested(func() { f.unwrap(c, w, args) })
		}
	}
}

// childScript searches a script that c runs in a process of its own.
func (f *finder) childScript(c command, source abi.Word) {
	defer f.returnTo(f.dir)
	f.dir = c.dir
	f.script(source, c.asParent())
}

var (
	shells      = names("sh bash dash ash ksh zsh")
	shellValued = names("--rcfile --init-file")
)

// shell searches the script that a shell gets with -c or on its standard input.
// Unlike getopt, a shell takes +o as well as -o, and never from the same word.
func (f *finder) shell(c command, name string) {
	var flags strings.Builder
	args := c.argv[1:]
	for len(args) > 0 && strings.IndexAny(args[0].Text, "-+") == 0 {
		option, skip := args[0].Text, 1
		if slices.Contains(shellValued, option) {
			skip++
		} else if !strings.HasPrefix(option, "--") {
			flags.WriteString(option)
			skip += strings.Count(option, "o") + strings.Count(option, "O")
		}
		args = args[min(skip, len(args)):]
	}
	var source abi.Word
	switch hasString := strings.Contains(flags.String(), "c"); {
	case hasString && len(args) > 0:
		source = args[0]
	case c.stdin != nil && (len(args) == 0 || args[0].Text == "/dev/stdin" || strings.Contains(flags.String(), "s")):
		source = *c.stdin
	default:
		return
	}
	if name == "ksh" || name == "zsh" {
		source.Kind = abi.Unresolved // valid text need not parse as bash
	}
	f.childScript(c, source)
}

// findActions searches the commands of find's -exec and its like.
func (f *finder) findActions(c command) {
	for args := c.argv[1:]; len(args) > 0; {
		action := args[0].Text
		if args = args[1:]; !slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, action) {
			continue
		}
		end := 0
		for end < len(args) && args[end].Text != ";" && (args[end].Text != "+" || end == 0 || args[end-1].Text != "{}") {
			end++
		}
		child := c.child(markPlaceholder(args[:end], "{}"))
		if strings.HasSuffix(action, "dir") {
			child.dir = ""
		}
		f.nested(func() { f.run(child) })
		args = args[end:]
	}
}

// markPlaceholder returns argv with the words that hold a placeholder unresolved.
func markPlaceholder(argv []abi.Word, placeholder string) []abi.Word {
	argv = slices.Clone(argv)
	for i, word := range argv {
		if strings.Contains(word.Text, placeholder) {
			argv[i].Kind = abi.Unresolved
		}
	}
	return argv
}
