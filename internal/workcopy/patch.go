package workcopy

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"hash"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/sys/unix"
)

// maxAsLines is the size over which a text goes as binary, since comparing lines would take too long.
const maxAsLines = 16 << 20

// A patch is written as by git diff --binary.
type patch struct {
	bytes.Buffer
	prefix  string
	newHash func() hash.Hash
}

// A version is a file or a link as git sees it. One with no mode does not exist.
type version struct {
	mode    uint32
	content []byte
}

func (v version) isBinary() bool {
	return len(v.content) > maxAsLines || bytes.IndexByte(v.content, 0) >= 0
}

// add reports whether git would see a difference.
func (p *patch) add(path string, before, after version) bool {
	if before.mode != 0 && after.mode != 0 && before.mode&unix.S_IFMT != after.mode&unix.S_IFMT {
		return p.add(path, before, version{}) && p.add(path, version{}, after)
	}
	sameContent := bytes.Equal(before.content, after.content)
	if sameContent && before.mode == after.mode {
		return false
	}
	from, to := QuotePath("a/"+p.prefix+path), QuotePath("b/"+p.prefix+path)
	fmt.Fprintf(p, "diff --git %s %s\n", from, to)
	index := fmt.Sprintf("index %x..%x", p.blobID(before), p.blobID(after))
	switch {
	case before.mode == 0:
		fmt.Fprintf(p, "new file mode %o\n%s\n", after.mode, index)
		from = "/dev/null"
	case after.mode == 0:
		fmt.Fprintf(p, "deleted file mode %o\n%s\n", before.mode, index)
		to = "/dev/null"
	case before.mode != after.mode:
		if fmt.Fprintf(p, "old mode %o\nnew mode %o\n", before.mode, after.mode); !sameContent {
			fmt.Fprintln(p, index)
		}
	default:
		fmt.Fprintf(p, "%s %o\n", index, after.mode)
	}
	switch {
	case sameContent:
	case before.isBinary() || after.isBinary():
		p.WriteString("GIT binary patch\n")
		p.addLiteral(after.content)
		p.addLiteral(before.content) // for git apply --reverse
	default:
		p.WriteString(udiff.Unified(label(from), label(to), string(before.content), string(after.content)))
	}
	return true
}

// label ends a name that has spaces with a tab, which tells it from a date.
func label(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}

func (p *patch) blobID(v version) []byte {
	h := p.newHash()
	if v.mode == 0 {
		return make([]byte, h.Size())
	}
	fmt.Fprintf(h, "blob %d\x00", len(v.content))
	h.Write(v.content)
	return h.Sum(nil)
}

// addLiteral writes deflated content in git's base 85, each line after a letter for its length.
func (p *patch) addLiteral(content []byte) {
	const (
		lengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
		digits  = "0123456789" + lengths + "!#$%&()*+-;<=>?@^_`{|}~"
	)
	var deflated bytes.Buffer
	w := zlib.NewWriter(&deflated)
	_, _ = w.Write(content) // a buffer takes all
	w.Close()
	fmt.Fprintf(p, "literal %d\n", len(content))
	for line := range slices.Chunk(deflated.Bytes(), len(lengths)) {
		p.WriteByte(lengths[len(line)-1])
		for group := range slices.Chunk(line, 4) {
			var padded [4]byte
			copy(padded[:], group)
			for number, unit := binary.BigEndian.Uint32(padded[:]), uint32(85*85*85*85); unit > 0; unit /= 85 {
				p.WriteByte(digits[number/unit%85])
			}
		}
		p.WriteByte('\n')
	}
	p.WriteByte('\n')
}

// QuotePath puts a path in quotes, as git does, if it has bytes that are not plain text.
func QuotePath(path string) string {
	odd := func(r rune) bool { return r == '"' || r == '\\' || r == utf8.RuneError || !unicode.IsGraphic(r) }
	if !strings.ContainsFunc(path, odd) && !strings.Contains(path, " /") { // git apply would take that for a second path's start
		return path
	}
	quoted := []byte{'"'}
	for _, b := range []byte(path) {
		if i := strings.IndexByte("\"\\\t\n", b); i >= 0 {
			quoted = append(quoted, '\\', `"\tn`[i])
		} else if b < ' ' || b > '~' {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(append(quoted, '"'))
}
