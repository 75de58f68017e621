package tests

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

// tarball returns a tar.gz of names and contents in turn. A content that starts with -> is a link.
func tarball(files ...string) []byte {
	var archive bytes.Buffer
	zipper := gzip.NewWriter(&archive)
	w := tar.NewWriter(zipper)
	for i := 0; i < len(files); i += 2 { // a buffer takes every write
		if target, isLink := strings.CutPrefix(files[i+1], "->"); isLink {
			_ = w.WriteHeader(&tar.Header{Name: files[i], Typeflag: tar.TypeSymlink, Linkname: target})
			continue
		}
		_ = w.WriteHeader(&tar.Header{Name: files[i], Mode: 0o644, Size: int64(len(files[i+1]))})
		_, _ = w.Write([]byte(files[i+1]))
	}
	w.Close()
	zipper.Close()
	return archive.Bytes()
}

func TestAnArchiveStaysInItsDestinationAndUnderTheCap(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	sync := func(files ...string) rig.Reply { return b.Call("POST", "/sync?dest=app", tarball(files...)) }
	sync("src/a", "text").Want(200)
	sync("../escaped", "x").WantError(400, "invalid", "../escaped")
	sync("/work/escaped", "x").WantError(400, "invalid", "/work/escaped")
	sync("out", "->/work", "out/escaped", "x").WantError(400, "invalid", "out")
	sync("src/a", strings.Repeat("0", transferCap+1)).WantError(413, "transfer_too_large")
	sync("src/a", string(noise(transferCap))).WantError(413, "transfer_too_large")
	b.Call("POST", "/sync", "plain text").WantError(400, "invalid")
	rig.Equal(t, "files", b.Sh("find . -type f; cat app/src/a"), "./app/src/a\ntext")
}

func TestALinkGivesOneThingForAWhile(t *testing.T) {
	g := start(t, rig.Options{API: "log"})
	var issued struct{ ID, Token string }
	g.Call("POST", "/v1/tokens", JSON{"name": "ci", "role": "agent"}).Want(201).Into(&issued)
	b := g.NewBox(nil)
	b.Client.Token = issued.Token
	b.Sh("mkdir dir; echo '<script>' > 'dir/a b.html'; echo other > dir/other")
	link := func(request JSON) string { return b.Post("/links", request)["url"].(string) }
	file, dir, brief := link(JSON{"path": "dir/a b.html"}), link(JSON{"path": "dir"}), link(JSON{"path": "dir/other", "expiresSec": 1})
	b.Freeze()
	g.Signal(syscall.SIGINT)
	g.Run()

	g.Get(strings.Replace(file, "a+b.html", "other", 1)).WantError(404, "not_found", "wrong")
	rig.Equal(t, "state after a wrong link", b.Look().State, "frozen")
	reply := g.Get(file).Want(200)
	rig.Equal(t, "file", []string{reply.Body, reply.Header.Get("Content-Disposition")}, []string{"<script>\n", `attachment; filename="a b.html"`})
	b.Upload("got.tgz", g.Get(dir).Want(200).Body).Want(200)
	rig.Equal(t, "archive", b.Sh("tar tf got.tgz"), "a b.html\nother\n")
	rig.Eventually(t, "the link has expired", func() bool { return g.Get(brief).Status == 404 })

	b.Sh("mkdir conf; touch conf/.env a.ask")
	later := []string{link(JSON{"path": "conf"}), link(JSON{"path": "conf/.env"})}
	g.Boxgate = withCurious(t).Boxgate
	reload(t, g)
	for _, url := range later {
		g.Get(url).WantError(403, "policy_denied")
	}
	asked := rig.Later(func() string { return link(JSON{"path": "a.ask"}) })
	g.Answer("approve", nil)
	g.Get(asked()).Want(200)

	b.Sh(fmt.Sprintf("head -c %d /dev/urandom > dir/other", transferCap+1))
	g.Get(dir).WantError(413, "transfer_too_large")
	b.Call("POST", "/links", JSON{"path": "dir/other"}).WantError(413, "transfer_too_large")
	g.Call("DELETE", "/v1/tokens/"+issued.ID, nil).Want(200)
	g.Get(file).WantError(404, "not_found")
	signed, err := url.Parse(file)
	rig.Check(t, err)
	rig.Contains(t, g.Log(), `"uri":"/download`)
	rig.Lacks(t, g.Log(), signed.Query().Get("pass"))
}

func TestALargeFileMovesInPartsOnlyWhereThatIsOn(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	b.Upload("big", "old").Want(200)
	content := noise(transferCap + 1000)
	part := func(hashOf []byte, from, to int) rig.Reply {
		return b.Call("PUT", fmt.Sprintf("/files/parts?path=big&sha256=%x&size=%d&offset=%d", sha256.Sum256(hashOf), len(content), from), content[from:to])
	}
	part(content, 0, 1000).WantError(413, "transfer_too_large", "chunked_transfers")
	b.Call("GET", "/files/parts?path=big", nil).WantError(413, "transfer_too_large", "chunked_transfers")

	g.Boxgate = "chunked_transfers"
	reload(t, g)
	part(content, 0, transferCap+1).WantError(413, "transfer_too_large")
	part(nil, 0, transferCap).Want(200)
	part(nil, transferCap, len(content)).WantError(400, "invalid", "hash")
	part(content, 0, 1000).Want(200)
	g.Signal(syscall.SIGKILL)
	g.Run()
	rig.Contains(t, part(content, 0, 10).Want(200).Body, `"received":1000`)
	rig.Equal(t, "the file meanwhile", b.Download("big").Body, "old")
	rig.Contains(t, part(content, 1000, len(content)).Want(200).Body, `"complete":true`)
	rig.Equal(t, "files", b.Sh("ls -A"), "big\n")

	back := b.Call("GET", "/files/parts?path=big", nil).Want(200).Body
	rig.Equal(t, "size of a part", len(back), transferCap)
	back += b.Call("GET", "/files/parts?path=big&offset="+itoa(transferCap), nil).Want(200).Body
	rig.Equal(t, "the same bytes came back", back == string(content), true)
}
