// Package mask hides secrets in text, also in text that comes in pieces.
package mask

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
)

const (
	// MinLength is the shortest value that is hidden. Hiding "true" or "3000" would garble everything.
	MinLength = 6
	// minLine is the same for one line of a value that has several.
	minLine = 16
)

// A Set is the secrets to hide. It never changes. The nil Set hides nothing.
type Set struct{ forms []form }

// A form is one way in which a secret may be printed.
type form struct{ text, label string }

// With returns a set that also hides the values, which are given by name.
func (s *Set) With(values map[string]string) *Set {
	var forms []form
	if s != nil {
		forms = slices.Clip(s.forms)
	}
	known := len(forms)
	for name, value := range values {
		for _, text := range formsOf(value) {
			if !slices.ContainsFunc(forms, func(f form) bool { return f.text == text }) {
				forms = append(forms, form{text, "[secret " + name + "]"})
			}
		}
	}
	if len(forms) == known {
		return s
	}
	return &Set{forms}
}

func formsOf(value string) []string {
	trimmed := strings.TrimSpace(value)
	if len(trimmed) < MinLength {
		return nil
	}
	// Only whole groups of three bytes encode the same whatever follows them.
	forms := []string{trimmed, url.QueryEscape(trimmed), base64.StdEncoding.EncodeToString([]byte(value[:len(value)/3*3]))}
	for line := range strings.Lines(trimmed) { // a terminal ends each line in its own way
		if line = strings.TrimSpace(line); len(line) >= minLine {
			forms = append(forms, line)
		}
	}
	return append(forms, strings.ReplaceAll(trimmed, "\n", "\r\n"))
}

// Hide returns text without the secrets.
func (s *Set) Hide(text string) string {
	if s == nil || !slices.ContainsFunc(s.forms, func(f form) bool { return strings.Contains(text, f.text) }) {
		return text
	}
	return string(new(Stream).Next(s, []byte(text), All))
}

type match struct {
	start, end int
	label      string
}

func (s *Set) find(data []byte) (matches []match) {
	for _, f := range s.forms {
		text := []byte(f.text)
		for from := 0; ; {
			i := bytes.Index(data[from:], text)
			if i < 0 {
				break
			}
			from += i + len(text)
			matches = append(matches, match{from - len(text), from, f.label})
		}
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	return matches
}

// unfinished returns where the longest end of data starts that more bytes could make a secret.
func (s *Set) unfinished(data []byte) int {
	start := len(data)
	for _, f := range s.forms {
		for i := max(0, len(data)-len(f.text)+1); i < start; i++ {
			if data[i] == f.text[0] && string(data[i:]) == f.text[:len(data)-i] {
				start = i
			}
		}
	}
	return start
}

// How many bytes of what may be the start of a secret [Stream.Next] lets through.
const (
	None = 0
	// Echo is for a terminal, which must show at once the keys that are typed.
	Echo = 3
	// All is for the end of the text.
	All = 1 << 30
)

// A Stream hides secrets in one text, however it is cut.
type Stream struct {
	tail  []byte // may be the start of a secret
	shown int    // how much of tail has been dealt with
}

// Next takes the next piece, and returns what can be shown now. The result may share piece's memory.
func (st *Stream) Next(s *Set, piece []byte, leeway int) (out []byte) {
	if s == nil {
		return piece
	}
	data := append(st.tail, piece...) //nolint:gocritic // tail is replaced below
	open := s.unfinished(data)
	show := min(len(data), open+leeway)
	for _, m := range s.find(data) {
		if m.start >= show {
			break
		}
		if m.end > st.shown {
			out = append(append(out, data[st.shown:max(st.shown, m.start)]...), m.label...)
			st.shown = m.end
		}
	}
	out = append(out, data[min(st.shown, show):show]...)
	st.tail, st.shown = bytes.Clone(data[open:]), max(st.shown, show)-open
	return out
}
