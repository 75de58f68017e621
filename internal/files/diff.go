package files

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

const (
	maxDiffBytes = 64 << 10
	maxDiffLines = 200_000 // of both versions, from the first change to the last
)

// diff returns a unified diff. The library bounds its own search, and this bounds its input and output.
func (d Dir) diff(abs, before, after string) string {
	head, tail := sameEnds(before, after)
	skipped := strings.Count(before[:head], "\n")
	before, after = before[head:len(before)-tail], after[head:len(after)-tail]
	if was, is := strings.Count(before, "\n"), strings.Count(after, "\n"); was+is > maxDiffLines {
		return fmt.Sprintf("[no diff: %d lines from line %d on became %d]\n", was, skipped+1, is)
	}
	name := d.shorten(abs)
	unified, err := udiff.ToUnifiedDiff(name, name, before, udiff.Lines(before, after), udiff.DefaultContextLines)
	if err != nil {
		return fmt.Sprintf("[no diff: %v]\n", err)
	}
	for _, hunk := range unified.Hunks {
		hunk.FromLine += skipped
		hunk.ToLine += skipped
	}
	out := page{room: min(d.textRoom(), maxDiffBytes)}
	for line := range strings.Lines(unified.String()) {
		if !out.add(printable([]byte(line))) {
			return out.text.String() + "\n[diff cut]\n"
		}
	}
	out.add("") // ends the last line
	return out.text.String()
}

// sameEnds returns how many bytes at the start and at the end are whole lines
// that the texts share, less those that a diff shows as context.
func sameEnds(a, b string) (head, tail int) {
	shorter := min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for tail < shorter-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	head = strings.LastIndexByte(a[:head], '\n') + 1
	for range udiff.DefaultContextLines {
		head = strings.LastIndexByte(a[:max(head-1, 0)], '\n') + 1
	}
	rest := a[len(a)-tail:]
	for range udiff.DefaultContextLines + 1 {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	return head, len(rest)
}
