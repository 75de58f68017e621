package dirsync

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/boxgate/boxgate/internal/files"
)

const testCap = 64 << 10

// Property tests run from one seed unless another is given.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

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

// A tree is content by path. "/" is an empty directory, and what starts with "-> " a symlink.
type tree map[string]string

func (tr tree) in(t fataler, root string) Local {
	t.Helper()
	for name, content := range tr {
		path := root + "/" + name
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			check(t, os.Symlink(target, path))
		} else if content == "/" {
			check(t, os.MkdirAll(path, 0o755))
		} else {
			check(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	return Local{root, testCap}
}

func wantTree(t fataler, root string, want tree) {
	t.Helper()
	got := tree{}
	check(t, filepath.WalkDir(root, func(path string, e fs.DirEntry, err error) error {
		name, below := strings.CutPrefix(path, root+"/")
		if err != nil || !below {
			return err
		}
		delete(got, parent(name))
		if got[name] = "/"; e.Type() == fs.ModeSymlink {
			target, _ := os.Readlink(path)
			got[name] = "-> " + target
		} else if !e.IsDir() {
			content, _ := os.ReadFile(path)
			got[name] = string(content)
		}
		return nil
	}))
	if !maps.Equal(got, want) {
		t.Fatalf("got  %.60q\nwant %.60q", got, want)
	}
}

func noise(size int) string {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(b)
	return string(b)
}

// A remote passes requests and replies through JSON, within the limits of the wire.
type remote struct{ Local }

func call[Request, Result any](ctx context.Context, method func(context.Context, Request) (Result, error), req Request) (result Result, err error) {
	if req, err = through(req, 900<<10); err != nil {
		return result, err
	}
	if result, err = method(ctx, req); err != nil {
		return result, err
	}
	return through(result, 6<<20)
}

func through[T any](in T, limit int) (out T, _ error) {
	encoded, err := json.Marshal(in)
	if err != nil || len(encoded) > limit {
		return out, errors.Join(err, fmt.Errorf("a %T of %d bytes", in, len(encoded)))
	}
	err = json.Unmarshal(encoded, &out)
	return out, err
}

func (r remote) Digests(ctx context.Context, req DigestsRequest) (DigestsResult, error) {
	return call(ctx, r.Local.Digests, req)
}

func (r remote) Entries(ctx context.Context, req EntriesRequest) (EntriesResult, error) {
	return call(ctx, r.Local.Entries, req)
}

func (r remote) Inspect(ctx context.Context, req InspectRequest) (InspectResult, error) {
	return call(ctx, r.Local.Inspect, req)
}

func (r remote) Amend(ctx context.Context, req AmendRequest) (AmendResult, error) {
	return call(ctx, r.Local.Amend, req)
}

func (r remote) Pack(ctx context.Context, req PackRequest) (io.ReadCloser, error) {
	req, err := through(req, 900<<10)
	if err != nil {
		return nil, err
	}
	return r.Local.Pack(ctx, req)
}

func syncOver(from, to Local, opts Options) (Summary, error) {
	opts.Cap = from.Cap
	return Sync(context.Background(), remote{from}, remote{to}, opts)
}

func TestSync(t *testing.T) {
	for name, c := range map[string]struct {
		from, to, want tree
		opts           Options
		kind           error
		words          string
	}{
		"merges": {
			from: tree{"a/b": "1", "same": "new", "empty": "/", "link": "-> /nowhere\xff"}, to: tree{"same": "old", "extra": ""},
			want: tree{"a/b": "1", "same": "new", "empty": "/", "link": "-> /nowhere\xff", "extra": ""},
		},
		"leaves out what is ignored": {
			from: tree{".gitignore": "*.o", "a.o": "", ".git/HEAD": "", "sub/.GIT": ""}, want: tree{".gitignore": "*.o", "sub": "/"},
		},
		"includes it": {
			from: tree{".gitignore": "o/", "o/p/a": "", ".git/HEAD": ""}, opts: Options{IncludeIgnored: true, Gzip: true},
			want: tree{".gitignore": "o/", "o/p/a": ""},
		},
		"deletes nothing that either side ignores": {
			from: tree{".git/info/exclude": "*.o"}, opts: Options{Delete: true},
			to:   tree{"a/b/c": "", "d/x.o": "", "d/y": "", "e/.git/HEAD": "", "f/z.log": "", ".git/info/exclude": "*.log"},
			want: tree{"d/x.o": "", "e/.git/HEAD": "", "f/z.log": "", ".git/info/exclude": "*.log"},
		},
		"keeps what the target ignores": {
			from: tree{".env": "theirs", ".ENV": "", "key/x": "", "o/old": "theirs", "o/new": ""}, opts: Options{KeepIgnored: true},
			to:   tree{".gitignore": ".env\nkey\no/", ".env": "mine", "key": "mine", "o/old": "mine"},
			want: tree{".gitignore": ".env\nkey\no/", ".env": "mine", "key": "mine", "o/old": "mine", "o/new": ""},
		},
		"changes types": {
			from: tree{"a/x": "1", "b": "2", "c/x": "3", "d": "4"}, to: tree{"a": "", "b": "/", "c": "-> e", "d": "-> e/x", "e/x": "3"},
			want: tree{"a/x": "1", "b": "2", "c/x": "3", "d": "4", "e/x": "3"},
		},
		"keeps a full directory": {
			from: tree{"a": "", "b": ""}, to: tree{"a/x": ""}, want: tree{"a/x": "", "b": ""}, kind: fs.ErrExist, words: `["a"]`,
		},
		"keeps it for what is ignored": {
			from: tree{"a": ""}, to: tree{"a/.git": ""}, opts: Options{Delete: true}, want: tree{"a/.git": ""}, kind: fs.ErrExist, words: `["a"]`,
		},
		"dry run": {from: tree{"a": ""}, to: tree{"b": ""}, opts: Options{Delete: true, DryRun: true}, want: tree{"b": ""}},
		"splits, and names what is too large": {
			from: tree{"a": noise(40000), "b": noise(40001), "c": strings.Repeat("x", testCap), "d": noise(testCap), "e": noise(testCap + 1), "f": ""},
			want: tree{"a": noise(40000), "b": noise(40001), "c": strings.Repeat("x", testCap), "f": ""}, kind: files.ErrTooLarge, words: `["e" "d"]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			to := c.to.in(t, t.TempDir())
			_, err := syncOver(c.from.in(t, t.TempDir()), to, c.opts)
			if !errors.Is(err, c.kind) || !strings.Contains(fmt.Sprint(err), c.words) {
				t.Errorf("got %v", err)
			}
			wantTree(t, to.Root, c.want)
		})
	}
}

func TestSyncWithDeleteMakesAnyTreeLikeAnother(t *testing.T) {
	var draw func(t *rapid.T, into tree, dir string)
	draw = func(t *rapid.T, into tree, dir string) {
		for _, name := range []string{"a", "a-", "b"} {
			content := rapid.SampledFrom([]string{"none", "1", "2", "33", "/", "/", "-> a", "-> ../b"}).Draw(t, dir+name)
			before := len(into)
			if content == "/" && len(dir) < 4 {
				draw(t, into, dir+name+"/")
			}
			if content != "none" && len(into) == before {
				into[dir+name] = content
			}
		}
	}
	base := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		defer os.RemoveAll(base)
		source, target := tree{"keep": ""}, tree{}
		draw(t, source, "")
		draw(t, target, "")
		from, to := source.in(t, base+"/from"), target.in(t, base+"/to")
		planned, err1 := syncOver(from, to, Options{Delete: true, DryRun: true})
		done, err2 := syncOver(from, to, Options{Delete: true})
		again, err3 := syncOver(from, to, Options{Delete: true})
		check(t, errors.Join(err1, err2, err3))
		wantTree(t, to.Root, source)
		if !slices.Equal(planned.Sent, done.Sent) || !slices.Equal(planned.Removed, done.Removed) || len(again.Sent)+len(again.Removed)+again.Touched > 0 {
			t.Fatalf("planned %+v, did %+v, and then %+v", planned, done, again)
		}
	})
}

func TestOnlyWhatDiffersIsSent(t *testing.T) {
	from, to := tree{"d/edited": "1", "d/touched": "1", "e/mode": "1", "e/same": "1"}.in(t, t.TempDir()), Local{t.TempDir() + "/new", testCap}
	then := time.Unix(1e9, 100)
	stamp := func(name string, at time.Time) { check(t, os.Chtimes(from.Root+"/"+name, at, at)) }
	paths, err := from.Paths(t.Context(), false)
	check(t, errors.Join(err, os.Chmod(from.Root+"/e", 0o750), syscall.Mkfifo(from.Root+"/fifo", 0o600)))
	for _, path := range paths {
		stamp(path, then)
	}
	sync := func(sent []string, touched int) {
		t.Helper()
		var done, total int64
		got, err := syncOver(from, to, Options{Progress: func(d, t int64) { done, total = d, t }})
		if err != nil || !slices.Equal(got.Sent, sent) || got.Touched != touched || done != got.Bytes || total != done {
			t.Fatalf("got %+v, %v, progress %d of %d", got, err, done, total)
		}
		for _, path := range paths {
			is, _ := os.Stat(from.Root + "/" + path)
			if was, _ := os.Stat(to.Root + "/" + path); is.Mode() != was.Mode() || path != "d" && !is.ModTime().Equal(was.ModTime()) {
				t.Errorf("%s: got %v at %v", path, was.Mode(), was.ModTime())
			}
		}
	}
	sync([]string{"d", "d/edited", "d/touched", "e", "e/mode", "e/same"}, 0)
	tree{"d/edited": "2"}.in(t, from.Root)
	stamp("d/edited", then.Add(time.Millisecond))
	stamp("d/touched", then.Add(time.Hour))
	check(t, os.Chmod(from.Root+"/e/mode", 0o555))
	sync([]string{"d/edited"}, 2)
	sync(nil, 0)
}

func TestAMissingSourceDeletesNothing(t *testing.T) {
	to := tree{"a": ""}.in(t, t.TempDir())
	if _, err := syncOver(Local{t.TempDir() + "/no", testCap}, to, Options{Delete: true}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	wantTree(t, to.Root, tree{"a": ""})
}

func TestNamesThatAreNotUTF8AreReported(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the file system refuses such names")
	}
	from, to := tree{"caf\xe9/a": "", "b": ""}.in(t, t.TempDir()), tree{"\xff": ""}.in(t, t.TempDir())
	if _, err := syncOver(from, to, Options{Delete: true}); !errors.Is(err, files.ErrInvalid) || !strings.Contains(err.Error(), "caf%e9") {
		t.Errorf("got %v", err)
	}
	wantTree(t, to.Root, tree{"b": "", "\xff": ""})
}

func TestLargeFilesAreHandedOver(t *testing.T) {
	big := noise(testCap + 1)
	from, to := tree{"a": big, "d/b": big}.in(t, t.TempDir()), tree{"a": "-> mine", "mine": "1"}.in(t, t.TempDir())
	copyOver := func(path string, size int64) error { return os.WriteFile(to.Root+"/"+path, []byte(big[:size]), 0o600) }
	for _, want := range [][]string{{"d", "a", "d/b"}, nil} {
		if got, err := syncOver(from, to, Options{Large: copyOver}); err != nil || !slices.Equal(got.Sent, want) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
	wantTree(t, to.Root, tree{"a": big, "d/b": big, "mine": "1"})
}

func TestLongListsArePaged(t *testing.T) {
	source, long := tree{}, strings.Repeat("<", 220) // each takes six bytes of JSON
	for i := range 1400 {
		source[fmt.Sprint(long, "/", long, "/", long, "/", i)] = "/"
	}
	from, to := source.in(t, t.TempDir()), Local{t.TempDir(), 6 << 20}
	from.Cap = to.Cap
	if page, err := from.Digests(t.Context(), DigestsRequest{}); err != nil || page.Next == "" {
		t.Fatalf("one page holds all, or %v", err)
	}
	_, err := syncOver(from, to, Options{})
	check(t, err)
	wantTree(t, to.Root, source)
	_, err = syncOver(Local{t.TempDir(), testCap}, to, Options{Delete: true})
	check(t, err)
	wantTree(t, to.Root, tree{})
}

// A liar lists and packs what it likes.
type liar struct {
	Side
	dirs    []string
	entries []Entry
	archive []byte
}

func (l liar) Digests(context.Context, DigestsRequest) (DigestsResult, error) {
	result := DigestsResult{Digests: map[string]string{"": ""}}
	for _, dir := range l.dirs {
		result.Digests[dir] = ""
	}
	return result, nil
}

func (l liar) Entries(_ context.Context, req EntriesRequest) (EntriesResult, error) {
	return EntriesResult{Entries: l.entries, Done: len(req.Dirs)}, nil
}

func (l liar) Pack(context.Context, PackRequest) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(l.archive)), nil
}

func TestASourceCanWriteOnlyWhatItWasAskedFor(t *testing.T) {
	listed := func(path string, size int64) []Entry { return []Entry{{Path: path, Type: files.File, Size: size}} }
	for name, from := range map[string]liar{
		"an extra entry":    {entries: listed("a", 1), archive: archiveOf(t, file("a"), file("b"))},
		"a path outside":    {dirs: []string{".."}, entries: listed("../a", 1), archive: archiveOf(t, file("../a"))},
		"a path in .git":    {dirs: []string{".git"}, entries: listed(".git/config", 1), archive: archiveOf(t, file(".git/config"))},
		".git respelled":    {dirs: []string{".G\u200cit"}, entries: listed(".G\u200cit/a", 1), archive: archiveOf(t, file(".G\u200cit/a"))},
		".git as a file":    {entries: append(listed("a", 1), listed(".git", 1)...), archive: archiveOf(t, file(".git"))},
		"an unasked parent": {entries: listed("x/a", 1), archive: archiveOf(t, file("x/a"))},
		"through a link":    {dirs: []string{"link"}, entries: listed("link/config", 1), archive: archiveOf(t, file("link/config"))},
		"large, by a link":  {dirs: []string{"link"}, entries: listed("link/config", testCap+1)},
	} {
		t.Run(name, func(t *testing.T) {
			base, before := t.TempDir(), tree{"to/.git/config": "mine", "to/link": "-> .git"}
			before.in(t, base)
			large := func(string, int64) error { return errors.New("handed over") }
			if _, err := Sync(t.Context(), from, Local{base + "/to", testCap}, Options{Cap: testCap, Large: large}); !errors.Is(err, files.ErrInvalid) {
				t.Errorf("got %v", err)
			}
			wantTree(t, base, before)
		})
	}
}
