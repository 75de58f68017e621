package main

import (
	"path"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/policies/sdk"
)

const (
	workDir = "/work"
	e2bHome = "/home/user" // a link to it, in the sandboxes of the E2B SDK
)

// rmWipes reports whether rm's arguments remove all of / or /work.
func rmWipes(args []sdk.Word, cwd origin) bool {
	var recursive, everything, onlyOperands bool
	for _, arg := range args {
		switch {
		case onlyOperands || !strings.HasPrefix(arg.Text, "-"):
			everything = everything || cwd.isEverything(arg)
		case arg.Text == "--":
			onlyOperands = true
		case strings.ContainsAny(shortFlags(arg.Text), "rR"), abbreviates(arg.Text, "--r", "--recursive"):
			recursive = true
		}
	}
	return recursive && everything
}

// findWipes reports whether find's arguments delete all of / or /work.
func findWipes(args []sdk.Word, cwd origin) bool {
	for len(args) > 0 && slices.Contains([]string{"-H", "-L", "-P"}, args[0].Text) {
		args = args[1:]
	}
	end := slices.IndexFunc(args, func(arg sdk.Word) bool {
		return strings.HasPrefix(arg.Text, "-") || arg.Text == "(" || arg.Text == "!"
	})
	if end < 0 || !deletesUnfiltered(args[end:]) {
		return false
	}
	if end == 0 {
		return cwd.isEverything(sdk.Word{Text: "."})
	}
	return slices.ContainsFunc(args[:end], cwd.isEverything)
}

// deletesUnfiltered reports whether a find expression deletes before any test
// has spared a file.
func deletesUnfiltered(expression []sdk.Word) bool {
	for i := 0; i < len(expression); i++ {
		var value string
		if i+1 < len(expression) {
			value = expression[i+1].Text
		}
		switch expression[i].Text {
		case "-delete":
			return true
		case "-exec", "-execdir":
			return path.Base(value) == "rm"
		case "-depth", "-xdev", "-mount", "-print", "-print0":
		case "-mindepth", "-maxdepth":
			i++
		case "-type":
			if value != "f" {
				return false
			}
			i++
		default:
			return false
		}
	}
	return false
}

// An origin is as much of the working directory as tells where a relative path
// leads. Joining each path to the directory itself would cost its length each time.
type origin struct {
	known  bool
	inWork bool
	depth  int
}

func originOf(cwd string) origin {
	return origin{
		known:  cwd != "",
		inWork: cwd == workDir || strings.HasPrefix(cwd, workDir+"/"),
		depth:  strings.Count(strings.TrimSuffix(cwd, "/"), "/"),
	}
}

// absolute returns where a clean, relative path leads, if it gets to / or /work.
func (o origin) absolute(target string) (string, bool) {
	depth := o.depth
	for ; target == ".." || strings.HasPrefix(target, "../"); depth-- {
		target = target[min(len("../"), len(target)):]
	}
	switch {
	case o.known && depth <= 0:
		return path.Join("/", target), true
	case o.inWork && depth == 1:
		return path.Join(workDir, target), true
	default:
		return "", false
	}
}

// isEverything reports whether a word surely names /, /work, or all that is in one.
func (o origin) isEverything(word sdk.Word) bool {
	if word.Kind == sdk.Unresolved || word.Text == "" {
		// Home is /work in a sandbox of the E2B SDK, and the second check sees only the names that a glob gave.
		return word.Text == "~/*" || word.Text == "$HOME/*" || word.Text == "${HOME}/*"
	}
	if rest, ok := strings.CutPrefix(word.Text, e2bHome); ok && (rest == "" || rest[0] == '/') {
		word.Text = workDir + rest
	}
	if last := path.Base(word.Text); word.Kind == sdk.Literal && last != "/" && last != "." && last != ".." && last != workDir[1:] {
		return false // as most are, with no need to resolve them
	}
	target := path.Clean(word.Text)
	if !path.IsAbs(target) {
		var ok bool
		if target, ok = o.absolute(target); !ok {
			return false
		}
	}
	if word.Kind == sdk.Literal {
		return target == "/" || target == workDir
	}
	for strings.HasSuffix(strings.TrimRight(target, "*"), "/") && target != "/" {
		target = strings.TrimSuffix(strings.TrimRight(target, "*"), "/")
	}
	matches, _ := path.Match(target, workDir) // a bad pattern matches nothing
	return target == "" || target == "/" || matches
}
