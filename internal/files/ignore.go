package files

import (
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
)

const maxIgnoreFile = 1 << 20

// An ignoreFile is the rules of one file, on top of those that it overrides. Nil ignores nothing.
type ignoreFile struct {
	outer *ignoreFile
	start int // where, in an absolute path, the part under the file's directory starts
	rules []ignoreRule
}

type ignoreRule struct {
	glob                       string
	prefix, suffix             string // its literal ends, which rule out most names cheaply
	negated, dirOnly, anchored bool
}

// with adds the rules in a file, which apply under dir. Like git, it does not follow a link to them.
func (f *ignoreFile) with(dir, file string) *ignoreFile {
	content, _ := Dir{MaxSize: maxIgnoreFile}.readWhole(join(dir, file), syscall.O_NOFOLLOW)
	text, _, _ := decode(content) // what cannot be read ignores nothing
	inner := &ignoreFile{outer: f, start: len(strings.TrimSuffix(dir, "/")) + 1}
	for line := range strings.SplitSeq(text, "\n") {
		if rule, ok := parseIgnoreRule(line); ok {
			inner.rules = append(inner.rules, rule)
		}
	}
	if inner.rules == nil {
		return f
	}
	slices.Reverse(inner.rules) // the last that matches decides
	return inner
}

// ignores judges an entry itself, whatever holds for the directories above it.
func (f *ignoreFile) ignores(abs string, isDir bool) bool {
	name := abs[strings.LastIndexByte(abs, '/')+1:]
	for ; f != nil; f = f.outer {
		for i := range f.rules {
			rule, subject := &f.rules[i], name
			if rule.anchored {
				subject = abs[f.start:]
			}
			if (isDir || !rule.dirOnly) && strings.HasSuffix(subject, rule.suffix) && strings.HasPrefix(subject, rule.prefix) &&
				doublestar.MatchUnvalidated(rule.glob, subject) {
				return !rule.negated
			}
		}
	}
	return false
}

func parseIgnoreRule(line string) (rule ignoreRule, ok bool) {
	line = strings.TrimSuffix(line, "\r")
	glob := strings.TrimRight(line, " ")
	if backslashes := len(glob) - len(strings.TrimRight(glob, `\`)); backslashes%2 == 1 && glob != line {
		glob += " "
	}
	if strings.HasPrefix(glob, "#") {
		return rule, false
	}
	glob, rule.negated = strings.CutPrefix(glob, "!")
	glob, rule.dirOnly = strings.CutSuffix(glob, "/")
	rule.anchored = strings.Contains(glob, "/")
	glob = toDoublestar(strings.TrimPrefix(glob, "/"))

	const special = `*?[]\`
	rule.glob, rule.prefix, rule.suffix = glob, glob, glob
	if i := strings.IndexAny(glob, special); i >= 0 {
		rule.prefix, rule.suffix = glob[:i], glob[strings.LastIndexAny(glob, special+"/")+1:]
	}
	return rule, !strings.Contains("/"+glob+"/", "//") && doublestar.ValidatePattern(glob) // no name is empty
}

// toDoublestar bridges the dialects. In git's, there are no braces, classes have
// names and never match a slash, and dir/** leaves out dir.
func toDoublestar(glob string) string {
	parts := strings.Split(glob, "/")
	for i, part := range parts {
		switch {
		case len(part) >= 2 && strings.Trim(part, "*") == "":
			parts[i] = "**"
		case strings.ContainsAny(part, "{}["):
			parts[i] = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, `\[`, `\[`, "{", `\{`, "}", `\}`,
				"[]", `[\]`, "[!]", `[!/\]`, "[!-", `[!/\-`, "[!", "[!/", "[^]", `[!/\]`, "[^-", `[!/\-`, "[^", "[!/",
				"[:alnum:]", "a-zA-Z0-9", "[:alpha:]", "a-zA-Z", "[:digit:]", "0-9", "[:xdigit:]", "0-9a-fA-F",
				"[:lower:]", "a-z", "[:upper:]", "A-Z", "[:blank:]", " \t", "[:space:]", " \t-\r").Replace(part)
		}
		for parts[i] != "**" && strings.Contains(parts[i], "**") && !strings.Contains(part, `\*`) {
			parts[i] = strings.ReplaceAll(parts[i], "**", "*")
		}
	}
	if parts[len(parts)-1] == "**" {
		parts = append(parts, "*")
	}
	return strings.Join(parts, "/")
}
