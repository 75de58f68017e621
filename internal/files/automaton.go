package files

import (
	"context"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// An automaton finds the lines that package regexp would match, at one table
// look-up a byte. It is a DFA that is built as the text needs it, for one goroutine.
type automaton struct {
	prog   *syntax.Prog
	states []state
	ids    map[string]int32 // a state's id is where its row in table starts
	table  []int32          // by id and byte, the next id
	wide   map[[2]int32]int32
	size   int // bytes held, roughly
	seen   []bool
}

// A state is the instructions that wait for the next character, and what kind the last one was.
type state struct {
	waiting []uint32
	last    rune
}

const (
	rowSize          = 256
	maxAutomatonSize = 4 << 20

	lineStart int32 = 0
	unknown   int32 = -1
	matched   int32 = -2
	edge      rune  = -1 // before and after a line
)

func newAutomaton(prog *syntax.Prog) *automaton {
	a := &automaton{prog: prog, seen: make([]bool, len(prog.Inst))}
	a.forget()
	return a
}

func (a *automaton) forget() {
	a.states, a.table, a.ids, a.wide, a.size = nil, a.table[:0], map[string]int32{}, map[[2]int32]int32{}, 0
	a.idOf(state{last: edge})
}

func (a *automaton) idOf(s state) int32 {
	key := binary.AppendVarint(nil, int64(s.last))
	for _, pc := range s.waiting {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	id, known := a.ids[string(key)]
	if !known {
		id = int32(len(a.table))
		a.ids[string(key)], a.states = id, append(a.states, s)
		for range rowSize {
			a.table = append(a.table, unknown)
		}
		a.size += 4*rowSize + 8*len(s.waiting)
	}
	return id
}

// find returns an offset in the first line that matches (its newline counts),
// or -1. The text is whole lines, each with its newline.
func (a *automaton) find(ctx context.Context, text []byte) int {
	for id, i := lineStart, 0; ctx.Err() == nil; {
		if id, i = run(a.table, id, text, i); i == len(text) {
			break
		}
		r, size := utf8.DecodeRune(text[i:])
		if r != '\r' || text[i+1] != '\n' {
			if id = a.next(id, r); id == matched {
				return i
			}
		}
		i += size
	}
	return -1
}

// run follows the table for as long as it has the answer.
//
//go:noinline
func run(table []int32, id int32, text []byte, i int) (int32, int) {
	at := int(id)
	for ; uint(i) < uint(len(text)); i++ {
		next := int(table[at+int(text[i])])
		if next < 0 {
			break
		}
		at = next
	}
	return int32(at), i
}

func (a *automaton) next(id int32, r rune) int32 {
	if a.size > maxAutomatonSize {
		s := a.states[id/rowSize]
		a.forget()
		id = a.idOf(s)
	}
	if r < utf8.RuneSelf && r != '\r' { // what a CR means depends on the byte after it
		if a.table[id+r] == unknown {
			next := a.step(a.states[id/rowSize], r) // which may move the table
			a.table[id+r] = next
		}
		return a.table[id+r]
	}
	next, known := a.wide[[2]int32{id, r}]
	if !known {
		next = a.step(a.states[id/rowSize], r)
		a.wide[[2]int32{id, r}] = next
		a.size += 32
	}
	return next
}

func (a *automaton) step(from state, r rune) int32 {
	to := state{last: ' '}
	if r == '\n' {
		r = edge
	} else if syntax.IsWordChar(r) {
		to.last = 'w'
	}
	clear(a.seen)
	for todo := append([]uint32{uint32(a.prog.Start)}, from.waiting...); len(todo) > 0; {
		pc := todo[len(todo)-1]
		if todo = todo[:len(todo)-1]; a.seen[pc] {
			continue
		}
		a.seen[pc] = true
		switch inst := &a.prog.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return matched
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstNop, syntax.InstCapture:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if inst.MatchEmptyWidth(from.last, r) {
				todo = append(todo, inst.Out)
			}
		default:
			if inst.MatchRune(r) {
				to.waiting = append(to.waiting, inst.Out)
			}
		}
	}
	if r == edge {
		return lineStart
	}
	slices.Sort(to.waiting)
	to.waiting = slices.Compact(to.waiting)
	return a.idOf(to)
}
