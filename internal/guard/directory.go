package guard

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/boxgate/boxgate/policies/abi"
)

// maxPath is Linux's PATH_MAX.
const maxPath = 4096

// changeDir returns where a move from dir to target leads, or "" if it cannot tell.
func changeDir(dir string, target abi.Word) string {
	if path.IsAbs(target.Text) {
		dir = "/"
	}
	if target.Kind != abi.Literal || dir == "" || len(dir)+len(target.Text) > maxPath {
		return ""
	}
	return path.Join(dir, target.Text)
}

// agree returns the directory if two ways through the script lead to the same one.
func agree(a, b string) string {
	if a != b {
		return ""
	}
	return a
}

func (f *finder) returnTo(dir string) { f.dir = dir }

// follow applies a command's effect on the shell's directory. It takes a cd to succeed.
func (f *finder) follow(c command) {
	name := c.program()
	if name != "cd" && name != "pushd" && name != "popd" && !f.functions[name] {
		return
	}
	f.moves++
	f.dir = ""
	options, operands := splitOptions(c.argv[1:], nil)
	if f.functions[name] || name == "popd" || len(operands) != 1 || options.has("-n") {
		return
	}
	if target := operands[0]; target.Text != "-" && !strings.HasPrefix(target.Text, "+") { // those name earlier directories
		f.dir = changeDir(c.dir, target)
	}
}

// perhaps searches alternatives of which any or none may run.
func (f *finder) perhaps(arms ...func()) {
	before, after := f.dir, f.dir
	for _, search := range arms {
		f.dir = before
		search()
		after = agree(after, f.dir)
	}
	f.dir = after
}

// later searches code that will run at some other time, and so anywhere.
func (f *finder) later(search func()) {
	defer f.returnTo(f.dir)
	f.dir = ""
	search()
}

func (f *finder) function(decl *syntax.FuncDecl) {
	moves := f.moves
	f.later(func() { f.within(decl) })
	if decl.Name != nil {
		f.functions[decl.Name.Value] = f.functions[decl.Name.Value] || f.moves != moves
	}
}
