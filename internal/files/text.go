package files

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	sniffSize    = 8000 // git looks as far for a NUL
	maxLineBytes = 2000
	// CutMark follows a line that is longer than a result shows.
	CutMark = "… [line cut]"
)

// An encoding is the byte order mark that a file starts with. Without one, bytes are taken as they are.
type encoding string

const (
	utf8BOM encoding = "\xef\xbb\xbf"
	utf16LE encoding = "\xff\xfe"
	utf16BE encoding = "\xfe\xff"
)

// sniff tells from a file's start how it is encoded, if it is text.
func sniff(head []byte) (enc encoding, isText bool) {
	for _, mark := range [...]encoding{utf8BOM, utf16LE, utf16BE} {
		if bytes.HasPrefix(head, []byte(mark)) {
			return mark, !bytes.HasPrefix(head[len(mark):], []byte{0, 0}) // which is UTF-32
		}
	}
	return "", bytes.IndexByte(head[:min(len(head), sniffSize)], 0) < 0
}

// decoder turns a whole file into text without a byte order mark.
func (e encoding) decoder(file io.Reader) io.Reader {
	if e == "" {
		return file
	}
	if e == utf8BOM { // x/text would replace stray bytes
		r := bufio.NewReader(file)
		_, _ = r.Discard(len(e)) // they were just seen
		return r
	}
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

func (e encoding) encode(text string) []byte {
	out := []byte(e)
	var order binary.AppendByteOrder
	switch e {
	case utf16LE:
		order = binary.LittleEndian
	case utf16BE:
		order = binary.BigEndian
	default:
		return append(out, text...)
	}
	for _, unit := range utf16.Encode([]rune(text)) {
		out = order.AppendUint16(out, unit)
	}
	return out
}

func decode(content []byte) (string, encoding, error) {
	enc, isText := sniff(content)
	if !isText {
		return "", "", errBinary()
	}
	text, err := io.ReadAll(enc.decoder(bytes.NewReader(content)))
	return string(text), enc, err
}

// printable returns a line without its ending, as valid UTF-8 of bounded length.
func printable(line []byte) string {
	if rest, ended := bytes.CutSuffix(line, []byte("\n")); ended {
		line = bytes.TrimSuffix(rest, []byte("\r"))
	}
	mark := ""
	if len(line) > maxLineBytes {
		end := maxLineBytes
		for end > maxLineBytes-utf8.UTFMax && !utf8.RuneStart(line[end]) {
			end--
		}
		line, mark = line[:end], CutMark
	}
	return strings.ToValidUTF8(string(line), "\uFFFD") + mark
}

// A page collects lines until one does not fit.
type page struct {
	room      int
	text      strings.Builder
	lines     int
	truncated bool
}

func (p *page) add(line string) bool {
	if p.lines > 0 {
		line = "\n" + line
	}
	if p.truncated = p.truncated || p.text.Len()+len(line) > p.room; !p.truncated {
		p.text.WriteString(line)
		p.lines++
	}
	return !p.truncated
}
