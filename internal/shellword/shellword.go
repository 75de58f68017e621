// Package shellword writes commands for people to paste.
package shellword

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Join quotes the words that need it. None may hold a NUL.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i], _ = syntax.Quote(word, syntax.LangBash)
	}
	return strings.Join(quoted, " ")
}
