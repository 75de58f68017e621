package cli

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/boxgate/boxgate/tests/rig"
)

const partSize = 64 << 10

var inParts = []string{"transfer_cap 64KiB", "chunked_transfers 1MiB"}

// A line is between the CLI and the gateway, and can meddle with the third part of a file.
type line struct {
	mu      sync.Mutex // guards both below
	meddle  func(part []byte) io.Reader
	offsets []string // of the parts that had content
}

func (u *user) throughLine() *line {
	l := &line{}
	target, err := url.Parse(u.g.URL)
	rig.Check(u.t, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			if r.SetURL(target); r.In.Method == "PUT" && r.Out.Body != nil {
				r.Out.Body = l.pass(r.In.URL, r.Out.Body)
			}
		},
		ModifyResponse: func(r *http.Response) error {
			if r.Request.Method == "GET" {
				r.Body = l.pass(r.Request.URL, r.Body)
			}
			return nil
		},
	})
	u.t.Cleanup(proxy.Close)
	u.env = append(u.env, "BOXGATE_ENDPOINT="+proxy.URL)
	return l
}

func (l *line) pass(u *url.URL, body io.ReadCloser) io.ReadCloser {
	if !strings.HasSuffix(u.Path, "/parts") {
		return body
	}
	defer body.Close()
	part, _ := io.ReadAll(body) // a short one fails the test by its hash
	l.mu.Lock()
	defer l.mu.Unlock()
	offset := u.Query().Get("offset")
	if len(part) > 0 {
		l.offsets = append(l.offsets, offset)
	}
	if meddle := l.meddle; meddle != nil && offset == fmt.Sprint(2*partSize) {
		l.meddle = nil
		return io.NopCloser(meddle(part))
	}
	return io.NopCloser(bytes.NewReader(part))
}

// reset sets what happens once to the next third part, and returns the offsets so far.
func (l *line) reset(meddle func([]byte) io.Reader) (offsets []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	offsets, l.offsets, l.meddle = l.offsets, nil, meddle
	return offsets
}

func cutOff(part []byte) io.Reader {
	return io.MultiReader(bytes.NewReader(part[:len(part)/2]), iotest.ErrReader(io.ErrUnexpectedEOF))
}

func TestPartsAreResumedAndChecked(t *testing.T) {
	for _, direction := range []string{"upload", "download"} {
		t.Run(direction, func(t *testing.T) {
			u := newUser(t, inParts...)
			l := u.throughLine()
			target := func() string { return u.read("target") }
			put := func(name, content string) {
				u.box.Sh(": > " + name)
				for ; content != ""; content = content[min(len(content), partSize):] {
					u.box.Upload("piece", content[:min(len(content), partSize)]).Want(200)
					u.box.Sh("cat piece >> " + name)
				}
			}
			holds := func(content string) bool { return target() == content }
			u.write("target", "old")
			if direction == "upload" {
				put("target", "old")
				put, holds = u.write, func(content string) bool {
					return strings.HasPrefix(u.box.Sh("sha256sum target"), fmt.Sprintf("%x", sha256.Sum256([]byte(content))))
				}
			}
			args := []string{"files", direction, "source", "target"}
			content := noise(4*partSize + 1)
			put("source", content)

			l.reset(func(part []byte) io.Reader { part[0]++; return bytes.NewReader(part) })
			rig.Contains(t, u.run(1, args...), "size and hash")
			rig.Equal(t, "the old file is whole after a bad part", holds("old"), true)

			killed := make(chan *run, 1)
			l.reset(func([]byte) io.Reader {
				_ = (<-killed).Process.Kill() // exits checks it
				return iotest.ErrReader(io.ErrUnexpectedEOF)
			})
			r := u.start(nil, args...)
			killed <- r
			r.exits(-1)
			rig.Equal(t, "the old file is whole after a kill", holds("old"), true)

			l.reset(cutOff)
			u.run(0, args...)
			rig.Equal(t, "the parts of the next run", l.reset(nil), []string{"131072", "131072", "196608", "262144"})
			rig.Equal(t, "the new file is whole", holds(content), true)
			rig.Lacks(t, u.box.Sh("ls -a"), ".upload-")
		})
	}
}

func TestSyncAndPullMoveLargeFilesInParts(t *testing.T) {
	u := newUser(t, inParts...)
	content := noise(3*partSize + 5)
	u.write("tree/deep/large", content)
	u.write("tree/a-huge", noise(1<<20+1))
	rig.Contains(t, u.run(1, "files", "sync", "tree", "tree"), `all was sent except ["a-huge"]`, "1048576 bytes")
	u.run(0, "files", "pull", "tree", "copy")
	rig.Equal(t, "it came back the same", u.read("copy/deep/large") == content, true)
	rig.Contains(t, u.run(0, "files", "pull", "tree", "copy"), "copied 0 ")

	u.box.Sh("ln -s deep/large tree/link")
	rig.Equal(t, "through a link", u.run(0, "files", "download", "tree/link", "-") == content, true)
}
