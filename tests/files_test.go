package tests

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"

	"github.com/boxgate/boxgate/tests/rig"
)

const transferCap = 6_291_456

// A form is one way to send a file.
type form struct {
	encoding string
	encode   func([]byte) any
}

func gzipped(content []byte) any {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write(content)
	_ = w.Close()
	return out.Bytes()
}

func zstdFrame(content []byte) any {
	encoder, _ := zstd.NewWriter(nil, zstd.WithZeroFrames(true))
	return encoder.EncodeAll(content, nil)
}

var forms = map[string]form{
	"plain":   {"identity", func(content []byte) any { return content }},
	"chunked": {"identity", func(content []byte) any { return io.MultiReader(bytes.NewReader(content)) }},
	"gzip":    {"gzip", gzipped},
	"zstd":    {"zstd", zstdFrame},
}

func TestCapHoldsForEveryFormOfUpload(t *testing.T) {
	g := start(t, rig.Options{})
	for name, f := range forms {
		t.Run(name, func(t *testing.T) {
			b := g.For(t).NewBox(nil)
			upload := func(content []byte) rig.Reply {
				return b.Upload("file", f.encode(content), "Content-Encoding", f.encoding)
			}
			wantFile := func(content []byte) {
				t.Helper()
				if got := b.Download("file").Want(200).Body; got != string(content) {
					t.Errorf("%d bytes came back, unlike the %d that were sent", len(got), len(content))
				}
			}
			for _, size := range []int{0, 20_000, transferCap} {
				rig.Contains(t, upload(noise(size)).Want(200).Body, `"path":"/work/file"`, `"bytes":`+itoa(size))
				wantFile(noise(size))
			}
			upload(noise(transferCap+1)).WantError(413, "transfer_too_large", "6291456")
			upload(make([]byte, 5*transferCap)).WantError(413, "transfer_too_large")
			wantFile(noise(transferCap))
			rig.Equal(t, "files", b.Sh("ls -A"), "file\n")
		})
	}
}

func TestCapHoldsForDownloads(t *testing.T) {
	g := start(t, rig.Options{API: "encode zstd gzip"})
	b := g.NewBox(nil)
	b.Sh("truncate -s " + itoa(transferCap+1) + " big; ln -s big link")
	b.Download("big").WantError(413, "transfer_too_large", "6291456")
	b.Download("link").Want(413)
	b.Call("GET", "/files?path=big", nil, "Accept-Encoding", "gzip", "Range", "bytes=0-9").Want(413)
}

func TestBrokenUploadLeavesTheOldFile(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	b.Upload("file", "old").Want(200)
	content := noise(500_000)
	for _, name := range []string{"gzip", "zstd"} {
		whole := forms[name].encode(content).([]byte)
		b.Upload("file", whole[:len(whole)-3], "Content-Encoding", name).WantError(400, "invalid")
		b.Upload("file", "not compressed at all", "Content-Encoding", name).WantError(400, "invalid")
	}
	b.Upload("file", "x", "Content-Encoding", "br").WantError(400, "invalid", "Content-Encoding")

	for _, length := range []int64{-1, 2 * int64(len(content))} {
		broken := io.MultiReader(bytes.NewReader(content), iotest.ErrReader(errors.New("the cable was pulled")))
		req := g.Request("PUT", g.URL+"/v1/boxes/"+b.ID+"/files?path=file", broken, "Authorization", "Bearer "+g.Token)
		req.ContentLength = length
		if resp, err := g.HTTP.Do(req); err == nil {
			resp.Body.Close()
			t.Fatal("a broken upload was answered")
		}
	}
	rig.Eventually(t, "nothing is left of the uploads", func() bool { return b.Sh("ls -A") == "file\n" })
	rig.Equal(t, "content", b.Download("file").Body, "old")
}

func TestFilesBehaveAsInTheBox(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	b.Upload("a dir/深/new;$(x).txt", "new").Want(200)
	rig.Equal(t, "content and owner", b.Sh(`cat 'a dir/深/new;$(x).txt'; stat -c ' %a %U' 'a dir/深/'*`), "new 644 box\n")

	b.Sh("echo old >script; chmod 750 script; ln -s script link; mkfifo pipe")
	b.Upload("/work/link", "new").Want(200)
	rig.Equal(t, "through a link", b.Sh("cat script; stat -c ' %a' script; readlink link"), "new 750\nscript\n")

	b.Sh("ln -s absent-yet dangling")
	b.Upload("dangling", "made").Want(200)
	rig.Equal(t, "through a dangling link", b.Sh("cat absent-yet"), "made")
	b.Upload(strings.Repeat("n", 255), "x").Want(200)
	b.Download("/proc/cpuinfo").WantError(400, "invalid", "not a regular file")

	b.Upload("page.html", "<script>alert(1)</script>").Want(200)
	rig.Equal(t, "type", b.Download("page.html").Header.Get("Content-Type"), "application/octet-stream")

	b.Download("absent").WantError(404, "not_found", "/work/absent")
	b.Download("a dir").WantError(400, "invalid", "is a directory")
	b.Download("pipe").WantError(400, "invalid", "not a regular file")
	b.Download("/dev/zero").WantError(400, "invalid", "not a regular file")
	b.Upload("a dir", "x").WantError(400, "invalid", "is a directory")
	b.Upload("fresh/", "x").WantError(400, "invalid", "names a directory")
	b.Upload("/usr/x", noise(transferCap)).WantError(400, "invalid", "/usr/x", "read-only")
	b.Upload("~/x", "x").WantError(400, "invalid", "/home/box")
	b.Upload("x", "--form--", "Content-Type", "multipart/form-data; boundary=form").WantError(400, "invalid", "multipart")
	b.Call("PUT", "/files", "x").WantError(400, "invalid", "path")
}
