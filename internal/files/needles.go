package files

import (
	"bytes"
	"math"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A needle is text to look for by its rarest byte, which the processor finds many bytes at a time.
type needle struct {
	text   []byte
	fold   bool // its ASCII letters may be of either case
	anchor int  // where the rarest byte is; that byte is in one case only
}

// needlesOf returns needles of which every match holds at least one, or nil if
// none are rare enough to be faster than the automaton.
func needlesOf(re *syntax.Regexp) []needle {
	var best []needle
	switch re.Op {
	case syntax.OpLiteral:
		best = literalNeedles(re.Rune, re.Flags&syntax.FoldCase != 0)
	case syntax.OpCapture, syntax.OpPlus:
		best = needlesOf(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if needles := needlesOf(sub); cost(needles) < cost(best) {
				best = needles
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			needles := needlesOf(sub)
			if needles == nil {
				return nil
			}
			best = append(best, needles...)
		}
	default:
	}
	if cost(best) > 1 {
		return nil
	}
	return best
}

func literalNeedles(literal []rune, fold bool) []needle {
	var text string // the longest part that is spelled one way, ASCII case aside
	for part := range strings.FieldsFuncSeq(string(literal), func(r rune) bool {
		return r == utf8.RuneError || fold && r >= utf8.RuneSelf && unicode.SimpleFold(r) != r
	}) {
		if len(part) > len(text) {
			text = part
		}
	}
	if text == "" {
		return nil
	}
	spellings, rarest := []string{text}, 0
	if fold {
		spellings = []string{strings.ToLower(text), strings.ToUpper(text)}
	}
	for i := range len(text) {
		if frequency(spellings[0][i]) < frequency(spellings[0][rarest]) {
			rarest = i
		}
	}
	needles := []needle{{[]byte(spellings[0]), fold, rarest}}
	if !fold {
		return needles
	}
	if spellings[1][rarest] != spellings[0][rarest] {
		needles = append(needles, needle{[]byte(spellings[1]), fold, rarest})
	}
	for _, odd := range []string{"s\u017f", "k\u212a"} { // these letters have a third case
		if strings.Contains(spellings[0], odd[:1]) {
			needles = append(needles, needle{text: []byte(odd[1:]), anchor: 1})
		}
	}
	return needles
}

// frequency guesses what share of source code a byte makes up.
func frequency(b byte) float64 {
	const commonestFirst = " et\tr0nasio,lcdu.pfxm\"()_g/1:h=2ASbyvT{}ERCI3P4D6O8NLM-w5kFV97UB*[]G'"
	rank := strings.IndexByte(commonestFirst, b)
	if rank < 0 {
		return 0.001
	}
	return 0.07 * math.Pow(0.945, float64(rank))
}

// cost guesses the time that a search by needles takes, where 1 is the automaton's.
func cost(needles []needle) float64 {
	const perPass, perAnchor, perLine = 0.02, 7, 100
	if needles == nil {
		return math.Inf(1)
	}
	total := 0.0
	for _, n := range needles {
		whole := 1.0
		for _, b := range n.text {
			whole *= min(4*frequency(b), 1) // letters come in words, not by chance
		}
		total += perPass + perAnchor*frequency(n.text[n.anchor]) + perLine*whole/4
	}
	return total
}

// index returns where the needle first starts in text, from an offset on, or len(text).
func (n needle) index(text []byte, from int) int {
	last := len(text) - len(n.text)
	for start := from; start <= last; start++ {
		i := bytes.IndexByte(text[start+n.anchor:last+n.anchor+1], n.text[n.anchor])
		if i < 0 {
			break
		}
		start += i
		found := text[start : start+len(n.text)]
		if found[0]|0x20 == n.text[0]|0x20 && (n.fold && bytes.EqualFold(found, n.text) || bytes.Equal(found, n.text)) {
			return start
		}
	}
	return len(text)
}
