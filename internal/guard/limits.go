package guard

import (
	"runtime"
	"strings"

	"github.com/boxgate/boxgate/internal/problem"
)

// The limits of one check.
const (
	maxCommands = 20_000
	// maxNesting counts compound commands, substitutions, wrappers, nested scripts
	// and the operators of an expression. A list or a pipeline is flat.
	maxNesting = 200
	// maxText counts words and scripts again each time that a wrapper, a nested
	// shell or a brace expansion repeats them, which keeps all work linear.
	maxText = 2 << 20
	// maxParserFrames leaves the parser room for maxNesting levels of any syntax.
	maxParserFrames = 10_000
)

const splitHint = "Nothing ran. Split it into simpler commands."

var (
	errTooMany  = problem.Invalid.New(splitHint, "the text has more than %d commands, which is too many for the policies to check", maxCommands)
	errTooDeep  = problem.Invalid.New(splitHint, "the text nests more than %d levels deep, which is too deep for the policies to check", maxNesting)
	errTooLarge = problem.Invalid.New(splitHint, "the text expands to more than %d MiB, which is too much for the policies to check", maxText>>20)
)

// A shallowReader feeds the parser until the stack grows too deep. The parser
// recurses with no limit of its own, but it reads a little at a time.
type shallowReader struct{ text *strings.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	var frame [1]uintptr
	started := int64(r.text.Len()) < r.text.Size()
	if started && r.text.Len() > 0 && runtime.Callers(maxParserFrames, frame[:]) > 0 {
		return 0, errTooDeep
	}
	return r.text.Read(p)
}

// fail ends the search, keeping the first reason.
func (f *finder) fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

// spend counts bytes against maxText and reports whether the search goes on.
func (f *finder) spend(bytes int) bool {
	if f.text += bytes; f.text > maxText {
		f.fail(errTooLarge)
	}
	return f.err == nil
}

// nested runs search one level deeper.
func (f *finder) nested(search func()) {
	if f.depth++; f.depth > maxNesting {
		f.fail(errTooDeep)
	}
	if f.err == nil {
		search()
	}
	f.depth--
}
