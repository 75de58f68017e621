package main

import (
	"slices"
	"strings"

	"github.com/boxgate/boxgate/policies/sdk"
)

// nextOperand skips options, and the values of those that are listed as taking
// one. It returns the word after them and what follows it.
func nextOperand(args []sdk.Word, valued []string) (operand string, rest []sdk.Word) {
	for i := 0; i < len(args); i++ {
		switch text := args[i].Text; {
		case !isOption(text):
			return text, args[i+1:]
		case slices.Contains(valued, text):
			i++
		}
	}
	return "", nil
}

// isOption counts a leading plus too, as in cargo +nightly and git push +main.
func isOption(text string) bool { return text != "" && (text[0] == '-' || text[0] == '+') }

// abbreviates reports whether text is full, cut no shorter than shortest.
func abbreviates(text, shortest, full string) bool {
	return strings.HasPrefix(text, shortest) && strings.HasPrefix(full, text)
}

// shortFlags returns the letters of a word such as -rf.
func shortFlags(text string) string {
	if len(text) < 2 || text[0] != '-' || text[1] == '-' {
		return ""
	}
	return text[1:]
}
