package files

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"regexp/syntax"
	"slices"
)

const (
	searchBuffer    = 256 << 10
	maxSearchedLine = 16 << 20 // a longer line is searched in pieces
)

// A searcher finds matching lines in one file after another, in bounded memory.
type searcher struct {
	needles   []needle
	automaton *automaton
	buffer    []byte
}

// A foundLine matches, or is near one that does.
type foundLine struct {
	number  int
	text    []byte // valid until the next is found
	isMatch bool
}

func newSearcher(prog *syntax.Prog, needles []needle) *searcher {
	return &searcher{needles, newAutomaton(prog), make([]byte, searchBuffer)}
}

// matches yields where each matching line starts. The text is whole lines, each with its newline.
func (s *searcher) matches(ctx context.Context, text []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		ahead := slices.Repeat([]int{-1}, len(s.needles)) // where each needle is next
		for from := 0; from < len(text); {
			at := len(text)
			for i, n := range s.needles {
				if ahead[i] < from {
					ahead[i] = n.index(text, from)
				}
				at = min(at, ahead[i])
			}
			if s.needles == nil {
				if i := s.automaton.find(ctx, text[from:]); i >= 0 {
					at = from + i
				}
			}
			if at == len(text) {
				return
			}
			start, end := bytes.LastIndexByte(text[:at], '\n')+1, endOf(text, at)
			if (s.needles == nil || s.automaton.find(ctx, text[start:end]) >= 0) && !yield(start) {
				return
			}
			from = end
		}
	}
}

func endOf(text []byte, at int) int { return at + bytes.IndexByte(text[at:], '\n') + 1 }

// linesBack returns the start of the line that is count lines before the one at start, but not before floor.
func linesBack(text []byte, start, count, floor int) int {
	for ; count > 0 && start > floor; count-- {
		start = bytes.LastIndexByte(text[:start-1], '\n') + 1
	}
	return start
}

// search reports a file's matching lines, with those around them, until found returns false.
func (s *searcher) search(ctx context.Context, file io.Reader, around int, found func(foundLine) bool) error {
	held, err := io.ReadFull(file, s.buffer[:searchBuffer-1])
	enc, isText := sniff(s.buffer[:held])
	if !isText {
		return nil
	}
	if enc != "" {
		file = enc.decoder(io.MultiReader(bytes.NewReader(bytes.Clone(s.buffer[:held])), file))
		held, err = 0, nil
	}
	w := window{number: 1, around: around, found: found}
	for {
		ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !ended {
			return err
		}
		whole := bytes.LastIndexByte(s.buffer[:held], '\n') + 1
		piece := !ended && held-whole >= maxSearchedLine
		if piece || ended && whole < held {
			s.buffer[held] = '\n'
			held, whole = held+1, held+1
		}
		w.text = s.buffer[:whole]
		for start := range s.matches(ctx, w.text[w.searched:]) {
			if !w.match(w.searched + start) {
				return nil
			}
		}
		if !w.trail(whole) || ended || ctx.Err() != nil {
			return ctx.Err()
		}
		held = copy(s.buffer, s.buffer[w.slide(piece):held])
		if held > len(s.buffer)/2 {
			s.buffer = append(s.buffer, make([]byte, min(len(s.buffer), maxSearchedLine/4))...)
		}
		var n int
		n, err = io.ReadFull(file, s.buffer[held:len(s.buffer)-1])
		held += n
	}
}

// A window is the lines of a file that are in memory. Lines are counted only when a number is needed.
type window struct {
	text     []byte
	searched int // the text before this is kept only as context
	at       int // the first line that is neither reported nor passed over
	number   int // of that line
	owed     int // lines of context still to follow the last match
	around   int
	found    func(foundLine) bool
}

func (w *window) skipTo(start int) {
	w.number += bytes.Count(w.text[w.at:start], []byte("\n"))
	w.at = start
}

func (w *window) report(isMatch bool) bool {
	line := foundLine{w.number, w.text[w.at:endOf(w.text, w.at)], isMatch}
	w.at, w.number = w.at+len(line.text), w.number+1
	return w.found(line)
}

// trail reports the context that is owed, up to an offset.
func (w *window) trail(end int) bool {
	for ; w.owed > 0 && w.at < end; w.owed-- {
		if !w.report(false) {
			return false
		}
	}
	return true
}

func (w *window) match(start int) bool {
	if !w.trail(start) {
		return false
	}
	w.skipTo(linesBack(w.text, start, w.around, w.at))
	w.owed = w.around
	if !w.trail(start) {
		return false
	}
	w.owed = w.around
	return w.report(true)
}

// slide lets go of all but the lines that may yet be context, and returns how many bytes that was.
func (w *window) slide(midLine bool) int {
	keepFrom := linesBack(w.text, len(w.text), w.around, w.at)
	if midLine || len(w.text)-keepFrom > maxSearchedLine {
		keepFrom = len(w.text)
	}
	w.skipTo(keepFrom)
	if midLine {
		w.number--
	}
	w.at, w.searched = 0, len(w.text)-keepFrom
	return keepFrom
}
