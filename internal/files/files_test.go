package files

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"pgregory.net/rapid"
)

type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

func check(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// fill makes files. A name that ends in a slash is a directory, and content that starts with "-> " a symlink.
func fill(t fataler, root string, tree map[string]string) {
	t.Helper()
	for name, content := range tree {
		check(t, os.MkdirAll(filepath.Dir(root+"/"+name), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			check(t, os.Symlink(target, root+"/"+name))
		} else if !strings.HasSuffix(name, "/") {
			check(t, os.WriteFile(root+"/"+name, []byte(content), 0o644))
		}
	}
}

func dirWith(t *testing.T, tree map[string]string) Dir {
	t.Helper()
	d := Dir{Root: t.TempDir(), MaxSize: 6 << 20}
	fill(t, d.Root, tree)
	return d
}

func contentOf(t fataler, d Dir, name string) string {
	t.Helper()
	content, err := os.ReadFile(d.resolve(name))
	check(t, err)
	return string(content)
}

// wantError also checks that err is of no other kind.
func wantError(t *testing.T, err, kind error, words string) {
	t.Helper()
	for _, k := range []error{fs.ErrNotExist, fs.ErrExist, ErrInvalid, ErrTooLarge, ErrNoSpace} {
		if errors.Is(err, k) != errors.Is(kind, k) || !strings.Contains(fmt.Sprint(err), words) {
			t.Errorf("got %v, want %q with %q", err, kind, words)
			return
		}
	}
}

func errOf[T any](_ T, err error) error { return err }

// Property tests run from one seed unless another is given.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

func TestReadShowsCleanNumberedLines(t *testing.T) {
	long := strings.Repeat("x", maxLineBytes-1)
	for name, c := range map[string]struct {
		content       string
		offset, limit int
		want          string
		total         int
		truncated     bool
	}{
		"empty":     {},
		"unended":   {content: "a\nb", want: "1: a\n2: b", total: 2},
		"CRLF, BOM": {content: "\ufeffa\r\n\r\n", want: "1: a\n2: ", total: 2},
		"UTF-16LE":  {content: "\xff\xfe\xe9\x00\r\x00\n\x00b\x00", want: "1: é\n2: b", total: 2},
		"UTF-16BE":  {content: "\xfe\xff\xd8\x3d\xde\x00", want: "1: 😀", total: 1},
		"Latin-1":   {content: "caf\xe9\n", want: "1: caf\ufffd", total: 1},
		"range":     {content: "a\nb\nc\n", offset: 2, limit: 1, want: "2: b", total: 3, truncated: true},
		"long line": {content: long + strings.Repeat("é", 1e5) + "\nb\n", want: "1: " + long + CutMark + "\n2: b", total: 2, truncated: true},
		"over cap":  {content: strings.Repeat("1234567\n", 1e6), offset: 1e6, want: "1000000: 1234567", total: 1e6},
	} {
		got, err := dirWith(t, map[string]string{"f": c.content}).Read(t.Context(), ReadRequest{"f", c.offset, c.limit})
		if err != nil || got.Type != "file" || got.Content != c.want || got.TotalLines != c.total || got.Truncated != c.truncated {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestReadShowsDirectoriesAndImages(t *testing.T) {
	d := dirWith(t, map[string]string{"a/": "", "b": "GIF89a\x00", "c": ""})
	dir, err := d.Read(t.Context(), ReadRequest{Limit: 2})
	if err != nil || dir.Type != "directory" || !slices.Equal(dir.Entries, []string{"a/", "b"}) || *dir.Total != 3 || !dir.Truncated {
		t.Errorf("got %+v, %v", dir, err)
	}
	image, err := d.Read(t.Context(), ReadRequest{Path: "b"})
	if err != nil || image.Type != "image" || image.Mime != "image/gif" || image.Base64 != "R0lGODlhAA==" {
		t.Errorf("got %+v, %v", image, err)
	}
}

func TestResultsAreBounded(t *testing.T) {
	d := dirWith(t, map[string]string{"f": strings.Repeat(strings.Repeat("é", 500)+"\n", 3000)})
	read, err1 := d.Read(t.Context(), ReadRequest{Path: "f"})
	grep, err2 := d.Grep(t.Context(), GrepRequest{Pattern: "é", Limit: maxMatches})
	write, err3 := d.Write(t.Context(), WriteRequest{"f", "x"})
	check(t, errors.Join(err1, err2, err3))
	for _, text := range []string{read.Content, grep.Output, write.Diff} {
		if len(text) > maxText || len(text) < 1000 || !utf8.ValidString(text) {
			t.Errorf("got %d bytes, starting %.20q", len(text), text)
		}
	}
	if !read.Truncated || !grep.Truncated || !strings.HasSuffix(write.Diff, "[diff cut]\n") {
		t.Error("a cut is not marked")
	}
}

func TestRefusalsNameThePathAndTheCause(t *testing.T) {
	d := dirWith(t, map[string]string{
		"f": "one\n\ttwo  2\none\n", "aaa": "aaa", "bin": "\x00", "dir/x": "", "loop": "-> loop",
		"big": "GIF89a" + strings.Repeat("x", 100), "odd16": "\xff\xfea\x00\x00\xd8",
	})
	d.MaxSize = 100
	ctx, long := t.Context(), strings.Repeat("x", 101)
	edit := func(path, from, to string) error { return errOf(d.Edit(ctx, EditRequest{path, from, to, false})) }
	_, _, openBig := d.Open("big")
	for _, c := range []struct {
		err, kind error
		words     string
	}{
		{errOf(d.Read(ctx, ReadRequest{Path: "no"})), fs.ErrNotExist, "no: no such file"},
		{errOf(d.Read(ctx, ReadRequest{Path: "bin"})), ErrInvalid, "download"},
		{errOf(d.Read(ctx, ReadRequest{Path: "big"})), ErrTooLarge, "100 bytes"},
		{errOf(d.Read(ctx, ReadRequest{Path: "f", Offset: 4})), ErrInvalid, "has 3 lines"},
		{errOf(d.Read(ctx, ReadRequest{Path: "loop"})), ErrInvalid, "loop: too many levels"},
		{openBig, ErrTooLarge, "big: is larger"},
		{errOf(d.Write(ctx, WriteRequest{"f", long})), ErrTooLarge, "f: is larger"},
		{errOf(d.Write(ctx, WriteRequest{"dir", ""})), ErrInvalid, "dir: is a directory"},
		{errOf(d.Write(ctx, WriteRequest{"f/x", ""})), ErrInvalid, "f/x: not a directory"},
		{errOf(d.Replace("f", iotest.ErrReader(syscall.ECONNRESET))), nil, "f: connection reset"},
		{edit("f", "one", "1"), ErrInvalid, "lines 1, 3;"},
		{edit("aaa", "aa", "b"), ErrInvalid, "more than once"},
		{edit("f", "  two 2", "1"), ErrInvalid, "line 2 differs from it only in whitespace"},
		{edit("f", "two  2\nthree", "1"), ErrInvalid, "first line is at line 2"},
		{edit("f", "", "1"), ErrInvalid, "empty"},
		{edit("f", "two", long), ErrTooLarge, "cap"},
		{edit("big", "GIF", ""), ErrTooLarge, "cap"},
		{edit("odd16", "a", "b"), ErrInvalid, "UTF-16"},
		{errOf(d.List(ctx, ListRequest{Path: "f"})), ErrInvalid, "f: not a directory"},
		{errOf(d.MakeDir(ctx, MakeDirRequest{"f"})), fs.ErrExist, "f: exists"},
		{errOf(d.Move(ctx, MoveRequest{From: "f", To: "bin"})), fs.ErrExist, "overwrite"},
		{errOf(d.Move(ctx, MoveRequest{"f", "dir", true})), fs.ErrExist, "dir: is a directory"},
		{errOf(d.Move(ctx, MoveRequest{From: "no", To: "x"})), fs.ErrNotExist, "no:"},
		{errOf(d.Remove(ctx, RemoveRequest{Path: "dir"})), ErrInvalid, "recursive"},
		{errOf(d.Remove(ctx, RemoveRequest{"no", true})), fs.ErrNotExist, "no:"},
		{errOf(d.Remove(ctx, RemoveRequest{".", true})), ErrInvalid, "must stay"},
		{errOf(d.Remove(ctx, RemoveRequest{"..", true})), ErrInvalid, "must stay"},
		{d.checkExpendable("/"), ErrInvalid, "must stay"},
		{errOf(d.Glob(ctx, GlobRequest{Pattern: "[a"})), ErrInvalid, "brackets"},
		{errOf(d.Glob(ctx, GlobRequest{Pattern: strings.Repeat("{,}", 40)})), ErrInvalid, "alternatives"},
		{errOf(d.Glob(ctx, GlobRequest{Pattern: "*", Path: "no"})), fs.ErrNotExist, "no:"},
		{errOf(d.Grep(ctx, GrepRequest{Pattern: "f("})), ErrInvalid, "fixed"},
		{errOf(d.Grep(ctx, GrepRequest{Pattern: `a\nb`})), ErrInvalid, "newline"},
		{errOf(d.Grep(ctx, GrepRequest{Pattern: "a", Path: "no"})), fs.ErrNotExist, "no:"},
	} {
		wantError(t, c.err, c.kind, c.words)
	}
	if temps, _ := filepath.Glob(d.Root + "/" + TempPrefix + "*"); contentOf(t, d, "f") != "one\n\ttwo  2\none\n" || temps != nil {
		t.Errorf("a refusal changed the file, or left %q", temps)
	}
}

func TestOnlyRegularFilesAreOpened(t *testing.T) {
	d, ctx := dirWith(t, nil), t.Context()
	check(t, syscall.Mkfifo(d.Root+"/fifo", 0o600))
	paths := []string{"fifo", "/dev/zero"}
	if runtime.GOOS == "linux" {
		paths = append(paths, "/proc/self/status")
		if got, err := d.Grep(ctx, GrepRequest{Pattern: ".", Path: "/proc/self", Glob: "status"}); err != nil || got.Matches > 0 {
			t.Errorf("got %+v, %v", got, err)
		}
	}
	for _, path := range paths {
		_, _, err := d.Open(path)
		for _, err := range []error{
			err,
			errOf(d.Read(ctx, ReadRequest{Path: path})),
			errOf(d.Edit(ctx, EditRequest{Path: path, OldString: "a"})),
			errOf(d.Grep(ctx, GrepRequest{Path: path, Pattern: "."})),
		} {
			wantError(t, err, ErrInvalid, path+": is not a regular file")
		}
	}
	wantError(t, errOf(d.Write(ctx, WriteRequest{Path: "fifo"})), ErrInvalid, "is not a regular file")
}

func TestWriteMakesParentsAndKeepsModesAndLinks(t *testing.T) {
	d := dirWith(t, map[string]string{"link": "-> a/b"})
	d.MaxSize = 40
	first, err := d.Write(t.Context(), WriteRequest{"a/b", "x\n"})
	if want := (WriteResult{d.Root + "/a/b", 2, true, "--- a/b\n+++ a/b\n@@ -0,0 +1 @@\n+x\n"}); err != nil || first != want {
		t.Errorf("got %+v, %v", first, err)
	}
	check(t, os.Chmod(first.Path, 0o750))
	atCap := strings.Repeat("y", 40)
	second, err := d.Write(t.Context(), WriteRequest{"link", atCap})
	check(t, err)
	f, info, err := d.Open("a/b")
	check(t, err)
	defer f.Close()
	if second.Created || info.Mode != 0o750 || info.Size != 40 || contentOf(t, d, "a/b") != atCap {
		t.Errorf("got %+v and %+v", second, info)
	}
}

func TestEditLeavesOtherBytesAlone(t *testing.T) {
	for name, c := range map[string]struct{ before, from, to, after string }{
		"all":           {"a-a-a", "a", "aa", "aa-aa-aa"},
		"CRLF":          {"a\r\nb\r\nc\r\n", "a\nb", "1\n2\n3", "1\r\n2\r\n3\r\nc\r\n"},
		"CRLF, unended": {"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		"from a CRLF":   {"a\r\nb\r\n", "\nb", "", "a\r\n"},
		"mixed":         {"x\r\nx\ny\r\r\nx\r\n", "x", "1\n2", "1\r\n2\r\n1\n2\ny\r\r\n1\r\n2\r\n"},
		"CRLF spelled":  {"a\r\nb\r\n", "\r\n", "\n", "a\nb\n"},
		"CRLF given":    {"a\nb\n", "a\r\nb", "b\r\na", "b\na\n"},
		"BOM":           {"\ufeffa\xff", "a", "b", "\ufeffb\xff"},
		"Latin-1":       {"caf\xe9 a", " a", " b", "caf\xe9 b"},
		"UTF-16LE":      {"\xff\xfea\x00\r\x00\n\x00", "a\n", "é\n", "\xff\xfe\xe9\x00\r\x00\n\x00"},
		"UTF-16BE":      {"\xfe\xff\x00a", "a", "😀", "\xfe\xff\xd8\x3d\xde\x00"},
	} {
		d := dirWith(t, map[string]string{"f": c.before})
		result, err := d.Edit(t.Context(), EditRequest{"f", c.from, c.to, true})
		if got := contentOf(t, d, "f"); err != nil || got != c.after || result.Replacements == 0 || result.Diff == "" {
			t.Errorf("%s: got %q, %+v, %v", name, got, result, err)
		}
	}
}

func TestConcurrentEditsLoseNothing(t *testing.T) {
	d := dirWith(t, map[string]string{"f": "END", "link": "-> f"})
	var edits sync.WaitGroup
	for i := range 20 {
		edits.Go(func() {
			if _, err := d.Edit(t.Context(), EditRequest{Path: []string{"f", "link"}[i%2], OldString: "END", NewString: "xEND"}); err != nil {
				t.Error(err)
			}
		})
	}
	edits.Wait()
	if got := contentOf(t, d, "f"); got != strings.Repeat("x", 20)+"END" {
		t.Errorf("got %q", got)
	}
}

func TestDiffIsThatOfTheWholeFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var before, after strings.Builder
		for i, change := range rapid.SliceOfN(rapid.SampledFrom([]byte("=========+-")), 0, 40).Draw(t, "lines") {
			if change != '+' {
				fmt.Fprintln(&before, i)
			}
			if change != '-' {
				fmt.Fprintln(&after, i)
			}
		}
		got := Dir{MaxSize: maxText}.diff("f", before.String(), after.String())
		if want := udiff.Unified("f", "f", before.String(), after.String()); got != want {
			t.Fatalf("got\n%swant\n%s", got, want)
		}
	})
}

func TestEntriesAreMadeMovedListedAndRemoved(t *testing.T) {
	d, ctx := dirWith(t, map[string]string{"f": "abc", "g": "", "link": "-> a"}), t.Context()
	names := func(req ListRequest) (names []string) {
		list, err := d.List(ctx, req)
		check(t, err)
		for _, e := range list.Entries {
			names = append(names, d.shorten(e.Path)+" "+string(e.Type)+e.LinkTarget)
		}
		return append(names, fmt.Sprint(list.Truncated))
	}
	made, err1 := d.MakeDir(ctx, MakeDirRequest{"a/b"})
	again, err2 := d.MakeDir(ctx, MakeDirRequest{"a/b"})
	_, err3 := d.Move(ctx, MoveRequest{"f", "g", true})
	moved, err4 := d.Move(ctx, MoveRequest{From: "g", To: "a/c/h"})
	check(t, errors.Join(err1, err2, err3, err4))
	if !made.Created || again.Created || moved.Name != "h" || moved.Size != 3 || int(moved.Owner) != os.Getuid() {
		t.Errorf("got %+v, %+v, %+v", made, again, moved)
	}
	if got, want := names(ListRequest{Depth: 9, Limit: 4}), []string{"a directory", "link symlinka", "a/b directory", "a/c directory", "true"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	check(t, errors.Join(errOf(d.Remove(ctx, RemoveRequest{"link", true})), errOf(d.Remove(ctx, RemoveRequest{"a/c", true}))))
	if got, want := names(ListRequest{Depth: 9}), []string{"a directory", "a/b directory", "false"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
