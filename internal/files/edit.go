package files

import (
	"bytes"
	"context"
	"os"
	"strconv"
	"strings"
	"unicode"
)

// An EditRequest replaces text in a file.
type EditRequest struct {
	Path       string `json:"path" doc:"The text file to change. Its line endings, encoding and mode are kept."`
	OldString  string `json:"oldString" doc:"The exact text to replace, with its indentation and without the line numbers that read adds. It must occur once, unless replaceAll is set."`
	NewString  string `json:"newString" doc:"The text to put in its place. Empty deletes it."`
	ReplaceAll bool   `json:"replaceAll,omitempty" doc:"Replace every occurrence."`
}

// An EditResult says what an edit changed.
type EditResult struct {
	Path         string `json:"path" doc:"Absolute path."`
	Diff         string `json:"diff" doc:"Unified diff of the change, cut if it is long."`
	Replacements int    `json:"replacements"`
}

// Edit replaces exact text, and leaves every other byte as it was.
func (d Dir) Edit(_ context.Context, req EditRequest) (EditResult, error) {
	abs, err := d.Locate(req.Path)
	if err != nil {
		return EditResult{}, err
	}
	result, err := d.edit(abs, req)
	return result, PathError(req.Path, err)
}

func (d Dir) edit(abs string, req EditRequest) (EditResult, error) {
	switch req.OldString {
	case "":
		return EditResult{}, Errorf(ErrInvalid, "oldString is empty; use write to create or overwrite a file")
	case req.NewString:
		return EditResult{}, Errorf(ErrInvalid, "oldString and newString are the same")
	}
	target := followLinks(abs)
	defer lock(target)()
	content, err := d.readWhole(target, 0)
	if err != nil {
		return EditResult{}, err
	}
	before, enc, err := decode(content)
	if err != nil {
		return EditResult{}, err
	}
	if !bytes.Equal(enc.encode(before), content) {
		return EditResult{}, Errorf(ErrInvalid, "is not valid UTF-16, so an edit would change other parts of it")
	}
	after, count, err := d.substitute(before, req)
	if err != nil {
		return EditResult{}, err
	}
	if _, err := d.replace(target, bytes.NewReader(enc.encode(after)), os.Rename); err != nil {
		return EditResult{}, err
	}
	return EditResult{Path: abs, Diff: d.diff(abs, before, after), Replacements: count}, nil
}

// substitute matches without regard to line endings, unless the request spells them as the file does.
func (d Dir) substitute(text string, req EditRequest) (result string, count int, err error) {
	seen, old, withLF, withCRLF := text, req.OldString, req.NewString, req.NewString
	if !strings.Contains(old, "\r") || !strings.Contains(text, old) {
		seen, old, withLF = toLF(text), toLF(old), toLF(withLF)
		withCRLF = strings.ReplaceAll(withLF, "\n", "\r\n")
	}
	switch first := strings.Index(seen, old); {
	case first < 0:
		return "", 0, Errorf(ErrInvalid, "oldString was not found; %s", hint(seen, old))
	case !req.ReplaceAll && strings.Contains(seen[first+1:], old):
		return "", 0, Errorf(ErrInvalid, "oldString occurs more than once, at lines %s; add lines around it to single one out, or set replaceAll", linesOf(seen, old))
	}

	var out strings.Builder
	at, lineEnd, crlf := 0, -1, false
	pass := func(seen string) { // moves at over the part of text that was seen so
		for i := range len(seen) {
			if text[at] != seen[i] {
				at++
			}
			at++
		}
	}
	for {
		kept, rest, found := strings.Cut(seen, old)
		if !found {
			return out.String() + text[at:], count, nil
		}
		from := at
		pass(kept)
		if at > lineEnd {
			lineEnd, crlf = endOfLine(text, at)
		}
		out.WriteString(text[from:at])
		if crlf {
			out.WriteString(withCRLF)
		} else {
			out.WriteString(withLF)
		}
		if int64(out.Len())/2 > d.MaxSize { // in no encoding can it fit; replace has the exact check
			return "", 0, d.errOverCap()
		}
		pass(old)
		seen, count = rest, count+1
	}
}

func toLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// endOfLine finds where and how the line at an offset ends. An unended line goes by the one before.
func endOfLine(text string, at int) (end int, crlf bool) {
	if i := strings.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i, strings.HasSuffix(text[:at+i], "\r")
	}
	return len(text), strings.HasSuffix(text[:strings.LastIndexByte(text, '\n')+1], "\r\n")
}

func lineAt(text string, offset int) int { return strings.Count(text[:offset], "\n") + 1 }

// linesOf lists the first lines on which old starts.
func linesOf(text, old string) string {
	const most = 10
	var lines []string
	for at := 0; len(lines) < most; at++ {
		i := strings.Index(text[at:], old)
		if i < 0 {
			return strings.Join(lines, ", ")
		}
		at += i
		lines = append(lines, strconv.Itoa(lineAt(text, at)))
	}
	return strings.Join(lines, ", ") + " and perhaps more"
}

// hint guesses why old is not in text.
func hint(text, old string) string {
	if line := lineIgnoringSpace(text, old); line > 0 {
		return "the text at line " + strconv.Itoa(line) + " differs from it only in whitespace"
	}
	if strings.Contains(old, "\uFFFD") {
		return "\uFFFD stands for bytes that are not UTF-8 and cannot be matched, so choose text without it"
	}
	first, _, _ := strings.Cut(strings.TrimSpace(old), "\n")
	if i := strings.Index(text, first); i >= 0 && first != "" {
		return "its first line is at line " + strconv.Itoa(lineAt(text, i)) + ", but what follows differs"
	}
	return "read the file again and copy the text exactly, without line numbers"
}

// lineIgnoringSpace returns the line on which old starts once all whitespace is dropped, or 0.
func lineIgnoringSpace(text, old string) int {
	squeeze := func(s string) string {
		return strings.Map(func(r rune) rune {
			if unicode.IsSpace(r) {
				return -1
			}
			return r
		}, s)
	}
	old = squeeze(old)
	offset, number := strings.Index(squeeze(text), old), 0
	if offset < 0 || old == "" {
		return 0
	}
	for line := range strings.Lines(text) {
		number++
		if offset -= len(squeeze(line)); offset < 0 {
			break
		}
	}
	return number
}
