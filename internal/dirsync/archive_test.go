package dirsync

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/boxgate/boxgate/internal/files"
)

func file(name string) tar.Header { return tar.Header{Name: name, Mode: 0o644, Size: 1} }

func link(typeflag byte, name, target string) tar.Header {
	return tar.Header{Typeflag: typeflag, Name: name, Linkname: target}
}

func tarOf(t fataler, headers ...tar.Header) []byte {
	var archive bytes.Buffer
	out := tar.NewWriter(&archive)
	for _, header := range headers {
		check(t, out.WriteHeader(&header))
		_, err := out.Write(bytes.Repeat([]byte("x"), int(header.Size)))
		check(t, err)
	}
	check(t, out.Close())
	return archive.Bytes()
}

func gzipped(content []byte) []byte {
	var archive bytes.Buffer
	out := gzip.NewWriter(&archive)
	_, _ = out.Write(content)
	out.Close()
	return archive.Bytes()
}

func archiveOf(t fataler, headers ...tar.Header) []byte { return gzipped(tarOf(t, headers...)) }

func TestARefusedArchiveChangesNothing(t *testing.T) {
	after := func(headers ...tar.Header) []byte {
		return archiveOf(t, append([]tar.Header{file("old")}, headers...)...)
	}
	good, badSum := after(), after()
	badSum[len(badSum)-6]++
	var deep []tar.Header
	for i := range 1000 {
		deep = append(deep, file(fmt.Sprint(i, strings.Repeat("/d", 101))))
	}
	for name, c := range map[string]struct {
		archive []byte
		kind    error
	}{
		"dot dot":             {after(file("a/../../x")), files.ErrInvalid},
		"absolute":            {after(file(t.TempDir() + "/x")), files.ErrInvalid},
		"through its link":    {after(link(tar.TypeSymlink, "l", ".."), file("l/x")), files.ErrInvalid},
		"through an old link": {archiveOf(t, file("up/x")), files.ErrInvalid},
		"hard link outside":   {after(link(tar.TypeLink, "l", "../secret")), files.ErrInvalid},
		"hard link to ours":   {after(link(tar.TypeLink, "l", "full/a")), files.ErrInvalid},
		"device":              {after(tar.Header{Typeflag: tar.TypeChar, Name: "d"}), files.ErrInvalid},
		"over a directory":    {archiveOf(t, file("full")), fs.ErrExist},
		"cut short":           {good[:len(good)-4], files.ErrInvalid},
		"tar cut short":       {gzipped(tarOf(t, tar.Header{Name: "old", Size: 2000})[:1000]), files.ErrInvalid},
		"bad checksum":        {badSum, files.ErrInvalid},
		"not compressed":      {tarOf(t, file("old")), files.ErrInvalid},
		"huge zstd window":    {[]byte("\x28\xb5\x2f\xfd\x00\x88\x01\x00\x00"), files.ErrInvalid},
		"file over the cap":   {after(tar.Header{Name: "big", Size: testCap + 1}), files.ErrTooLarge},
		"itself over the cap": {slices.Concat(good, make([]byte, testCap)), files.ErrTooLarge},
		"too deep":            {after(file(strings.Repeat("d/", maxDepth) + "x")), files.ErrTooLarge},
		"too many":            {after(deep...), files.ErrTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			base, before := t.TempDir(), tree{"secret": "s", "to/old": "old", "to/up": "-> ..", "to/full/a": ""}
			before.in(t, base)
			if _, err := (Local{base + "/to", testCap}).Unpack(t.Context(), bytes.NewReader(c.archive)); !errors.Is(err, c.kind) {
				t.Errorf("got %v", err)
			}
			wantTree(t, base, before)
		})
	}
}

func TestABombIsRefused(t *testing.T) {
	const size = 6 << 20
	entry := tarOf(t, tar.Header{Name: "a", Size: size})
	bomb := bytes.Repeat(gzipped(entry[:len(entry)-1024]), maxUnpacked/size+1)
	if _, err := Names(t.Context(), bytes.NewReader(bomb), size); !errors.Is(err, files.ErrTooLarge) || !strings.Contains(err.Error(), "come to more") {
		t.Errorf("got %v", err)
	}
}

func TestUnpackTakesWhatTarMakes(t *testing.T) {
	source := tree{"bin/run": "1", "empty": "/", "link": "-> bin", strings.Repeat("é", 100): "2"}
	from, to := source.in(t, t.TempDir()), tree{"mine": ""}.in(t, t.TempDir())
	check(t, errors.Join(os.Chmod(from.Root+"/bin/run", 0o755|fs.ModeSetuid), os.Link(from.Root+"/bin/run", from.Root+"/twin")))
	cmd := exec.Command("tar", "-czf", "-", "-C", from.Root, ".")
	cmd.Env = append(os.Environ(), "COPYFILE_DISABLE=1")
	archive, err := cmd.Output()
	check(t, err)
	_, err = to.Unpack(t.Context(), bytes.NewReader(append(archive, make([]byte, 10240)...))) // as bsdtar pads it
	check(t, err)
	source["mine"], source["twin"] = "", "1"
	wantTree(t, to.Root, source)
	if stat, err := os.Stat(to.Root + "/twin"); err != nil || stat.Mode() != 0o755 {
		t.Errorf("got %v, %v", stat, err)
	}
}

func TestPackTakesOnlyThePathsGiven(t *testing.T) {
	from := tree{"d/a": "", "d/b": "", "link": "-> d"}.in(t, t.TempDir())
	archive, err := from.Pack(t.Context(), PackRequest{Paths: []string{"d", "d/a", "gone", "link", "link/b"}})
	check(t, err)
	if names, err := Names(t.Context(), archive, testCap); err != nil || !slices.Equal(names, []string{"d", "d/a", "link"}) {
		t.Errorf("got %q, %v", names, err)
	}
	if _, err := from.Pack(t.Context(), PackRequest{Paths: []string{"d/../d/b"}}); !errors.Is(err, files.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(tarOf(f, file("a/b"), link(tar.TypeLink, "c", "a/b"), link(tar.TypeSymlink, "d", "..")))
	f.Add(tarOf(f, link(tar.TypeDir, "up/", ""), file("up/secret")))
	f.Fuzz(func(t *testing.T, content []byte) {
		base := t.TempDir()
		tree{"secret": "s", "to/up": "-> .."}.in(t, base)
		_, err := Local{base + "/to", testCap}.Unpack(t.Context(), bytes.NewReader(gzipped(content)))
		if err != nil && !errors.Is(err, files.ErrInvalid) && !errors.Is(err, files.ErrTooLarge) {
			t.Errorf("got %v", err)
		}
		check(t, os.RemoveAll(base+"/to"))
		wantTree(t, base, tree{"secret": "s"})
	})
}
