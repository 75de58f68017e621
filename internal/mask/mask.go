// Package mask hides secrets in text, also in text that comes in pieces.
package mask

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
)

const (
	// MinLength is the shortest value that is hidden. Hiding "true" or "3000" would garble everything.
	MinLength = 6
	// minLine is the same for one line of a value that has several.
	minLine = 16
	// maxForms bounds the cost of a search. The oldest make way.
	maxForms = 4096
	// maxLines keeps single lines from pushing out whole values.
	maxLines = 1024
)

// A Set is the secrets to hide. It never changes. The nil Set hides nothing.
type Set struct{ forms []form }

// A form is one way in which a secret may be printed.
type form struct{ text, label string }

// With returns a set that also hides the values, which are given by name.
func (s *Set) With(values map[string]string) *Set {
	var wholes, lines, known []form
	for _, name := range slices.Sorted(maps.Keys(values)) {
		label := "[secret " + name + "]"
		for _, text := range formsOf(values[name]) {
			wholes = append(wholes, form{text, label})
		}
		for line := range strings.Lines(values[name]) { // a program may print them apart
			if line = strings.TrimSpace(line); len(line) >= minLine && len(lines) < maxLines {
				lines = append(lines, form{line, label})
			}
		}
	}
	if len(wholes) == 0 {
		return s
	}
	if s != nil {
		known = s.forms
	}
	seen := map[string]bool{}
	forms := slices.DeleteFunc(slices.Concat(wholes, lines, known), func(f form) (repeated bool) {
		repeated, seen[f.text] = seen[f.text], true
		return repeated
	})
	return &Set{forms[:min(len(forms), maxForms)]}
}

// asComponent turns a query's escapes into those of JavaScript's encodeURIComponent.
var asComponent = strings.NewReplacer("+", "%20", "%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*")

func formsOf(value string) []string {
	trimmed := strings.TrimSpace(value)
	if len(trimmed) < MinLength {
		return nil
	}
	// Only whole groups of three bytes encode the same whatever follows them.
	encoded := base64.StdEncoding.AppendEncode(nil, []byte(value[:len(value)/3*3]))
	const wrapAt = 76 // as the base64 program does
	query := url.QueryEscape(trimmed)
	return []string{
		trimmed, strings.ReplaceAll(trimmed, "\n", "\r\n"), query, asComponent.Replace(query), inJSON(trimmed, true), inJSON(trimmed, false),
		string(encoded), string(bytes.Join(slices.Collect(slices.Chunk(encoded, wrapAt)), []byte("\n"))),
	}
}

func inJSON(text string, escapeHTML bool) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(quoted.String()[1:], "\"\n")
}

// LabelIn returns a label of the set that text has in it, if any.
func (s *Set) LabelIn(text string) string {
	if s != nil && strings.Contains(text, "[secret ") {
		for _, f := range s.forms {
			if strings.Contains(text, f.label) {
				return f.label
			}
		}
	}
	return ""
}

// HideCut is Hide for a text in which mark follows each line that was cut short, perhaps within a secret.
func (s *Set) HideCut(text, mark string) string {
	parts := strings.Split(text, mark)
	for i, part := range parts[:len(parts)-1] {
		parts[i] = string(new(Stream).Next(s, []byte(part), None))
	}
	return s.Hide(strings.Join(parts, mark))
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
