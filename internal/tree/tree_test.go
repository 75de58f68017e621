package tree_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/boxgate/boxgate/internal/tree"
)

var self = tree.Owner{UID: os.Geteuid(), GID: os.Getegid()}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func grow(t *testing.T, r *rand.Rand, dir string, depth int) {
	names := []string{"a", "sp ace", "界", "-dash", "new\nline", "not\xffutf8", `back\slash`, strings.Repeat("long", 60)}
	var lastFile string
	for _, i := range r.Perm(len(names))[:r.IntN(len(names))] {
		path := filepath.Join(dir, names[i])
		switch kind := r.IntN(6); {
		case kind < 2 && depth < 3:
			check(t, os.Mkdir(path, 0o750))
			grow(t, r, path, depth+1)
		case kind == 2:
			check(t, os.Symlink([]string{"/etc/passwd", "../..", "absent"}[r.IntN(3)], path))
			continue
		case kind == 3 && lastFile != "":
			check(t, os.Link(lastFile, path))
		default:
			content := bytes.Repeat([]byte{byte(r.IntN(2))}, r.IntN(100_000))
			check(t, os.WriteFile(path, content, fs.FileMode(0o400|r.IntN(0o400))))
			lastFile = path
		}
		check(t, os.Chtimes(path, time.Time{}, time.Unix(r.Int64N(2e9), r.Int64N(1e9))))
	}
}

func describe(t *testing.T, dir string) map[string]string {
	entries := map[string]string{}
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		check(t, err)
		description, isLink := os.Readlink(path)
		if isLink != nil {
			content, _ := os.ReadFile(path) // nothing, for a directory
			description = fmt.Sprintf("%v %v %d %x", info.Mode(), info.ModTime(), info.Sys().(*syscall.Stat_t).Nlink, content)
		}
		entries[strings.TrimPrefix(path, dir)] = description
		return nil
	}))
	return entries
}

func roundTrip(t *testing.T, dir string) string {
	archive, restored := filepath.Join(t.TempDir(), "a.tar.zst"), filepath.Join(t.TempDir(), "restored")
	check(t, tree.Pack(t.Context(), dir, archive))
	check(t, tree.Unpack(t.Context(), archive, restored, self))
	return restored
}

func TestTreeComesBackAsItWas(t *testing.T) {
	for seed := range uint64(25) {
		dir := t.TempDir()
		grow(t, rand.New(rand.NewPCG(seed, 0)), dir, 0)
		if before, after := describe(t, dir), describe(t, roundTrip(t, dir)); !maps.Equal(before, after) {
			t.Fatalf("seed %d: the tree of %d entries came back changed, with %d", seed, len(before), len(after))
		}
	}
}

func TestHolesTakeNeitherTimeNorRoom(t *testing.T) {
	const size = 1 << 40
	marks := []int64{0, 1 << 20, 1 << 30, size / 2, size - 4}
	for _, marks := range [][]int64{nil, marks, marks[1:4]} {
		dir := t.TempDir()
		f, err := os.Create(dir + "/sparse")
		check(t, err)
		for _, offset := range marks {
			_, err = f.WriteAt([]byte("mark"), offset)
			check(t, err)
		}
		check(t, errors.Join(f.Truncate(size), f.Close()))

		f, err = os.Open(roundTrip(t, dir) + "/sparse")
		check(t, err)
		defer f.Close()
		info, err := f.Stat()
		check(t, err)
		if used := info.Sys().(*syscall.Stat_t).Blocks * 512; info.Size() != size || used > 16<<20 {
			t.Errorf("%d bytes take %d", info.Size(), used)
		}
		for _, offset := range marks {
			if got, _ := io.ReadAll(io.NewSectionReader(f, offset, 4)); string(got) != "mark" {
				t.Errorf("at %d: %q", offset, got)
			}
		}
	}
}

func TestNothingHalfDoneGetsItsName(t *testing.T) {
	dir, out := t.TempDir(), t.TempDir()
	check(t, os.WriteFile(dir+"/file", bytes.Repeat([]byte("content"), 1000), 0o600))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if tree.Pack(cancelled, dir, out+"/a") == nil {
		t.Error("packing went on after it was cancelled")
	}
	if left, _ := os.ReadDir(out); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}

	check(t, tree.Pack(t.Context(), dir, out+"/a"))
	archive, err := os.ReadFile(out + "/a")
	check(t, err)
	archive[len(archive)-1]++
	check(t, os.WriteFile(out+"/a", archive, 0o600))
	if tree.Unpack(t.Context(), out+"/a", out+"/restored", self) == nil {
		t.Error("a damaged archive was accepted")
	}
	if _, err := os.Stat(out + "/restored"); err == nil {
		t.Error("a damaged archive left a directory")
	}
}
