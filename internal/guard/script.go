package guard

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/boxgate/boxgate/internal/audit"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/policies/abi"
)

// A finder lists the commands that a script can run, without running any.
type finder struct {
	scope
	rechecked bool // what does not parse can be left to bash
	commands  []command
	err       error

	moves     int             // how many changes of directory it has seen
	functions map[string]bool // those declared, and whether each changes directory
	expand    expand.Config
	depth     int // counts toward maxNesting
	text      int // counts toward maxText
}

// A scope is where in the text the finder is.
type scope struct {
	source abi.Word // the script being read; unresolved if only partly known
	parent parent   // the program that reads it, if the text shows one
	dir    string   // the working directory, if known
}

func findCommands(script Script) ([]command, error) {
	f := finder{rechecked: script.Rechecked, functions: map[string]bool{}}
	f.dir = changeDir("", abi.Word{Text: script.Dir})
	f.script(abi.Word{Text: script.Text}, parent{})
	for i, c := range f.commands {
		// A function may call one that is declared later. Where it starts a program instead, the second check tells.
		if _, declared := f.functions[c.program()]; declared && c.called && f.rechecked {
			f.commands[i].builtin = true
		}
	}
	return f.commands, f.err
}

// script searches the text that a program runs as shell.
func (f *finder) script(source abi.Word, by parent) {
	if !f.spend(len(source.Text)) {
		return
	}
	statements, err := parse(source.Text)
	switch {
	case errors.Is(err, errTooDeep):
		f.fail(errTooDeep)
	case err == nil || f.rechecked: // bash runs the lines before the one that it rejects
		outer := f.scope
		f.source, f.parent = source, by
		f.statements(statements)
		f.source, f.parent = outer.source, outer.parent
	case source.Kind != abi.Literal:
		// The missing parts may make it valid. All that is known is that something runs.
		f.record(command{argv: []abi.Word{{Text: source.Text, Kind: abi.Unresolved}}, dir: f.dir, parent: by})
	default:
		what := "the command"
		if by.program != "" {
			what = "the text given to " + audit.Clip(by.program, shownInput)
		}
		f.fail(problem.Invalid.New("Nothing ran: without a check of each spawn, the policies cannot judge what does not parse. Fix the syntax there. "+
			`If bash takes it, spell it more plainly: quote an array's keys, write "( (" for two subshells, and put a here-document's last word alone on its line.`,
			"%s does not parse as bash: %s", what, audit.Clip(err.Error(), shownReason)))
	}
}

// parse returns the statements before the first error.
func parse(text string) (statements []*syntax.Stmt, failure error) {
	for statement, err := range syntax.NewParser().StmtsSeq(shallowReader{strings.NewReader(text)}) {
		if failure = cmp.Or(failure, err); failure == nil {
			statements = append(statements, statement)
		}
	}
	return statements, failure
}

func (f *finder) statements(list []*syntax.Stmt) {
	for _, stmt := range list {
		f.statement(stmt, nil)
	}
}

// statement searches a statement whose standard input is stdin, if that is known.
// It returns what the statement prints, if that is known.
func (f *finder) statement(stmt *syntax.Stmt, stdin *abi.Word) (stdout *abi.Word) {
	if stmt.Background {
		defer f.returnTo(f.dir)
	}
	f.nested(func() {
		for _, redirect := range stmt.Redirs {
			f.within(redirect)
			stdin = f.redirectInput(redirect, stdin)
		}
		if call, ok := stmt.Cmd.(*syntax.CallExpr); ok {
			f.within(call)
			c := command{argv: f.words(call.Args), dir: f.dir, parent: f.parent, stdin: stdin, inShell: true, called: true}
			f.run(c)
			stdout = c.output()
		} else if stmt.Cmd != nil {
			f.compound(stmt.Cmd)
		}
	})
	return stdout
}

// compound searches what is not a simple command, following the directory.
func (f *finder) compound(cmd syntax.Command) {
	switch cmd := cmd.(type) {
	case *syntax.BinaryCmd:
		if isPipe(cmd) {
			f.pipeline(flatten(cmd))
		} else {
			f.list(flatten(cmd))
		}
	case *syntax.Subshell, *syntax.CoprocClause:
		defer f.returnTo(f.dir)
		f.within(cmd)
	case *syntax.IfClause:
		f.statements(cmd.Cond)
		arms := []func(){func() { f.statements(cmd.Then) }}
		for arm := cmd.Else; arm != nil; arm = arm.Else {
			arms = append(arms, func() { f.statements(slices.Concat(arm.Cond, arm.Then)) })
		}
		f.perhaps(arms...)
	case *syntax.CaseClause:
		f.within(cmd.Word)
		var arms []func()
		for _, item := range cmd.Items {
			arms = append(arms, func() { f.within(item) })
		}
		f.perhaps(arms...)
	case *syntax.ForClause, *syntax.WhileClause:
		f.perhaps(func() { f.within(cmd) })
	case *syntax.FuncDecl:
		f.function(cmd)
	default:
		f.within(cmd)
	}
}

// within searches the statements and substitutions anywhere below a node.
func (f *finder) within(root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if node == root || f.err != nil {
			return f.err == nil
		}
		switch node := node.(type) {
		case *syntax.Stmt:
			f.statement(node, nil)
		case *syntax.CmdSubst, *syntax.ProcSubst:
			defer f.returnTo(f.dir)
			f.within(node)
		case *syntax.ParamExp, *syntax.ArithmExp, *syntax.BinaryArithm, *syntax.UnaryArithm, *syntax.ParenArithm,
			*syntax.BinaryTest, *syntax.UnaryTest, *syntax.ParenTest:
			f.nested(func() { f.within(node) })
		default:
			return true
		}
		return false
	})
}

// A link is a statement of a list or pipeline, with the operator before it.
type link struct {
	op   syntax.BinCmdOperator
	stmt *syntax.Stmt
}

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

// flatten unrolls a list or pipeline, which the parser nests once for each operator.
func flatten(cmd *syntax.BinaryCmd) []link {
	var links []link
	for {
		links = append(links, link{cmd.Op, cmd.Y})
		left, ok := cmd.X.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(left) != isPipe(cmd) || len(cmd.X.Redirs) > 0 {
			links = append(links, link{stmt: cmd.X})
			slices.Reverse(links)
			return links
		}
		cmd = left
	}
}

func (f *finder) pipeline(links []link) {
	var piped *abi.Word
	dir := f.dir
	for _, l := range links {
		piped = f.statement(l.stmt, piped)
		f.dir = dir
	}
}

// list searches statements joined by && and ||, of which only the first surely runs.
func (f *finder) list(links []link) {
	before := f.dir
	f.statement(links[0].stmt, nil)
	f.perhaps(func() {
		for _, l := range links[1:] {
			if l.op == syntax.AndStmt {
				f.statement(l.stmt, nil)
				continue
			}
			// Something has failed, and it may have been a cd.
			succeeded, moves := f.dir, f.moves
			f.dir = agree(f.dir, before)
			f.statement(l.stmt, nil)
			if f.moves == moves {
				f.dir = succeeded
			} else {
				f.dir = agree(f.dir, succeeded)
			}
		}
	})
}
