package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"golang.org/x/term"
)

// This file keeps text from boxes and other users from steering the terminal.

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// escape spells out control characters but those to keep, and those that hide or reorder text.
func escape(text, keep string, spell func(rune) string) string {
	var out strings.Builder
	for _, r := range text { // a byte that is not UTF-8 becomes U+FFFD
		if unicode.IsGraphic(r) || strings.ContainsRune(keep, r) {
			out.WriteRune(r)
		} else {
			out.WriteString(spell(r))
		}
	}
	return out.String()
}

func asInGo(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }

func asInJSON(r rune) (spelt string) {
	for _, unit := range utf16.AppendRune(nil, r) {
		spelt += fmt.Sprintf(`\u%04x`, unit)
	}
	return spelt
}

func printable(text string) string      { return escape(text, "", asInGo) }
func printableLines(text string) string { return escape(text, "\n\t", asInGo) }

// forStdout leaves the text as it is for a pipe, where a diff must still apply.
func forStdout(text string) string {
	if isTerminal(os.Stdout) {
		return printableLines(strings.ReplaceAll(text, "\r\n", "\n"))
	}
	return text
}

func printContent(text string) {
	if text != "" {
		fmt.Println(strings.TrimSuffix(forStdout(text), "\n"))
	}
}

func printJSON(value any) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came as JSON, or is strings and numbers
	fmt.Print(escape(text.String(), "\n", asInJSON))
}

// note tells the person something that is not the command's output.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "boxgate:", printable(fmt.Sprintf(format, args...)))
}
