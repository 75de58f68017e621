package files

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"strconv"
	"strings"
	"syscall"
)

const (
	usualLines = 2000
	maxLines   = 20000
)

// A ReadRequest asks for a file's lines, a directory's names or an image.
type ReadRequest struct {
	Path   string `json:"path" doc:"A text file, a directory, or a PNG, JPEG, GIF or WebP image."`
	Offset int    `json:"offset,omitempty" minimum:"0" doc:"The first line (or directory entry) to return, counted from 1. Default 1."`
	Limit  int    `json:"limit,omitempty" minimum:"0" maximum:"20000" doc:"How many lines (or entries) to return. Default 2000."`
}

// A ReadResult has the fields that go with its type.
type ReadResult struct {
	Type       string   `json:"type" enum:"file,directory,image"`
	Path       string   `json:"path" doc:"Absolute path."`
	Content    string   `json:"content" doc:"A file's lines, each as 'number: text'. The prefix is not in the file. Lines over 2000 bytes are cut, with a mark."`
	TotalLines int      `json:"totalLines" doc:"How many lines the whole file has."`
	Truncated  bool     `json:"truncated" doc:"More lines or entries follow (read on with offset), or a line was cut."`
	Entries    []string `json:"entries,omitzero" required:"false" doc:"A directory's names. Those of directories end in a slash."`
	Total      *int     `json:"total,omitempty" doc:"How many entries the directory has."`
	Mime       string   `json:"mime,omitempty" doc:"An image's media type."`
	Base64     string   `json:"base64,omitempty" doc:"An image's bytes."`
}

// Read shows a text file, a directory or an image.
func (d Dir) Read(ctx context.Context, req ReadRequest) (ReadResult, error) {
	abs, err := d.Locate(req.Path)
	if err != nil {
		return ReadResult{}, err
	}
	skip, limit := max(req.Offset, 1)-1, bounded(req.Limit, usualLines, maxLines)
	result, err := d.readFile(ctx, abs, skip, limit)
	if errors.Is(err, syscall.EISDIR) {
		result, err = readDirectory(abs, skip, limit)
	}
	result.Path = abs
	return result, PathError(req.Path, err)
}

func (d Dir) readFile(ctx context.Context, abs string, skip, limit int) (ReadResult, error) {
	f, err := openRegular(abs, 0)
	if err != nil {
		return ReadResult{}, err
	}
	defer f.Close()
	size, content := f.left, bufio.NewReaderSize(f, sniffSize)
	head, err := content.Peek(sniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return ReadResult{}, err
	}
	if mime := imageType(string(head)); mime != "" {
		if size > d.MaxSize {
			return ReadResult{}, d.errOverCap()
		}
		image, err := io.ReadAll(content)
		return ReadResult{Type: "image", Mime: mime, Base64: base64.StdEncoding.EncodeToString(image)}, err
	}
	enc, isText := sniff(head)
	if !isText {
		return ReadResult{}, errBinary()
	}
	return d.readLines(ctx, enc.decoder(content), skip, limit)
}

func (d Dir) readLines(ctx context.Context, text io.Reader, skip, limit int) (ReadResult, error) {
	lines, out := bufio.NewReaderSize(text, 64<<10), page{room: d.textRoom()}
	total, cut := 0, false
	for starts := true; ; {
		part, err := lines.ReadSlice('\n')
		if starts && len(part) > 0 {
			if total++; total > skip && out.lines < limit && !out.truncated {
				line := printable(part)
				cut = cut || strings.HasSuffix(line, CutMark)
				out.add(strconv.Itoa(total) + ": " + line)
			}
		}
		starts = bytes.HasSuffix(part, []byte("\n"))
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil || errors.Is(err, bufio.ErrBufferFull) {
			err = ctx.Err()
		}
		if err != nil {
			return ReadResult{}, err
		}
	}
	if skip > 0 && skip >= total {
		return ReadResult{}, Errorf(ErrInvalid, "offset %d is past the end: the file has %d lines", skip+1, total)
	}
	return ReadResult{Type: "file", Content: out.text.String(), TotalLines: total, Truncated: cut || skip+out.lines < total}, nil
}

func readDirectory(abs string, skip, limit int) (ReadResult, error) {
	children, err := readDir(abs)
	result := ReadResult{Type: "directory", Entries: []string{}, Total: new(len(children))}
	room := maxText
	for _, child := range children[min(skip, len(children)):] {
		name := child.Name()
		if child.IsDir() {
			name += "/"
		}
		if room -= len(name); room < 0 || len(result.Entries) == limit {
			result.Truncated = true
			break
		}
		result.Entries = append(result.Entries, name)
	}
	return result, err
}

// imageType knows the formats that models take.
func imageType(head string) string {
	switch {
	case strings.HasPrefix(head, "\x89PNG\r\n\x1a\n"):
		return "image/png"
	case strings.HasPrefix(head, "\xff\xd8\xff"):
		return "image/jpeg"
	case strings.HasPrefix(head, "GIF87a"), strings.HasPrefix(head, "GIF89a"):
		return "image/gif"
	case strings.HasPrefix(head, "RIFF") && len(head) >= 12 && head[8:12] == "WEBP":
		return "image/webp"
	}
	return ""
}
