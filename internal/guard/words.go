package guard

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"github.com/boxgate/boxgate/policies/abi"
)

// Braces beyond these bounds, such as {1..100000}, stay an unresolved word.
const (
	maxBraceWord = 1 << 10  // the word as written
	maxBraceText = 32 << 10 // the copies of such words in one command
)

// words turns a command's words into the arguments that its program would get.
func (f *finder) words(words []*syntax.Word) []abi.Word {
	argv := make([]abi.Word, 0, len(words))
	room := maxBraceText
	for _, word := range words {
		if f.err != nil {
			return nil
		}
		copies, ok := f.expandBraces(word, &room)
		if !ok {
			argv = append(argv, abi.Word{Text: f.written(word), Kind: abi.Unresolved})
		}
		for _, w := range copies {
			if !isBlank(w) {
				argv = append(argv, f.word(w))
			}
		}
	}
	return argv
}

func (f *finder) expandBraces(word *syntax.Word, room *int) (copies []*syntax.Word, ok bool) {
	if !slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		lit, ok := part.(*syntax.Lit)
		return ok && strings.Contains(lit.Value, "{") && lit.Value != "{}"
	}) {
		return []*syntax.Word{word}, true
	}
	size := len(f.written(word))
	if size > maxBraceWord {
		return nil, false
	}
	split := *word
	syntax.SplitBraces(&split)
	for w, err := range expand.BracesSeq(&f.expand, &split) {
		if *room -= size; err != nil || *room < 0 || !f.spend(size) {
			return nil, false
		}
		copies = append(copies, w)
	}
	return copies, true
}

// isBlank reports whether a word is the unquoted nothing that {,a} leaves.
func isBlank(word *syntax.Word) bool {
	return !slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		lit, ok := part.(*syntax.Lit)
		return !ok || lit.Value != ""
	})
}

// word removes the quoting from a word that has no braces left to expand.
func (f *finder) word(word *syntax.Word) abi.Word {
	if text := word.Lit(); text != "" && !strings.ContainsAny(text, `\*?[~$`) {
		return abi.Word{Text: text}
	}
	parts, kind := f.quoteUnknown(word.Parts)
	var unquoted strings.Builder
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			unquoted.WriteString(lit.Value)
		}
	}
	if pattern.HasMeta(unquoted.String(), 0) {
		kind = max(kind, abi.Glob)
	}
	if lit, ok := word.Parts[0].(*syntax.Lit); ok && strings.HasPrefix(lit.Value, "~") {
		kind = abi.Unresolved
	}
	// The leading quotes stop expand from looking up ~user on the gateway's host.
	fields, err := expand.Fields(&f.expand, &syntax.Word{Parts: slices.Insert(parts, 0, syntax.WordPart(&syntax.SglQuoted{}))})
	return f.resolved(strings.Join(fields, ""), kind, err)
}

// document returns the text of a here-document.
func (f *finder) document(r *syntax.Redirect) abi.Word {
	if r.Hdoc == nil {
		return abi.Word{}
	}
	doc := f.resolved(r.Hdoc.Lit(), abi.Literal, nil)
	if delimiter := r.Word.Lit(); delimiter != "" && !strings.Contains(delimiter, `\`) {
		parts, kind := f.quoteUnknown(r.Hdoc.Parts)
		text, err := expand.Document(&f.expand, &syntax.Word{Parts: parts})
		doc = f.resolved(text, kind, err)
	}
	if r.Op == syntax.DashHdoc {
		var dedented strings.Builder
		for line := range strings.Lines(doc.Text) {
			dedented.WriteString(strings.TrimLeft(line, "\t"))
		}
		doc.Text = dedented.String()
	}
	return doc
}

func (f *finder) resolved(text string, kind abi.WordKind, err error) abi.Word {
	// In a partly known script, quotes may hold what an outer shell will replace.
	if err != nil || f.source.Kind != abi.Literal && strings.ContainsAny(text, "$`") {
		kind = abi.Unresolved
	}
	return abi.Word{Text: text, Kind: kind}
}

// quoteUnknown replaces each expansion with its own text in quotes, so that
// expanding the result evaluates nothing.
func (f *finder) quoteUnknown(parts []syntax.WordPart) ([]syntax.WordPart, abi.WordKind) {
	quoted, kind := slices.Clone(parts), abi.Literal
	for i, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
		case *syntax.DblQuoted:
			inner, innerKind := f.quoteUnknown(part.Parts)
			quoted[i], kind = &syntax.DblQuoted{Parts: inner}, max(kind, innerKind)
		default:
			quoted[i], kind = &syntax.SglQuoted{Value: f.written(part)}, abi.Unresolved
		}
	}
	return quoted, kind
}

// written returns a node's text in the script.
func (f *finder) written(node syntax.Node) string {
	end := min(node.End().Offset(), uint(len(f.source.Text)))
	text := f.source.Text[min(node.Pos().Offset(), end):end]
	f.spend(len(text))
	return text
}

// redirectInput returns a command's standard input after a redirection, if known.
func (f *finder) redirectInput(r *syntax.Redirect, stdin *abi.Word) *abi.Word {
	if f.err != nil || r.N != nil && r.N.Value != "0" {
		return stdin
	}
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		return new(f.document(r))
	case syntax.WordHdoc:
		return new(f.word(r.Word))
	case syntax.RdrIn:
		return nil
	default:
		return stdin
	}
}

// joinWords puts spaces between words, as eval and echo do.
func joinWords(words []abi.Word) abi.Word {
	texts, kind := make([]string, len(words)), abi.Literal
	for i, word := range words {
		texts[i], kind = word.Text, max(kind, word.Kind)
	}
	return abi.Word{Text: strings.Join(texts, " "), Kind: kind}
}
