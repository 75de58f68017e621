package client

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/boxgate/boxgate/internal/dirsync"
	"github.com/boxgate/boxgate/internal/files"
	"github.com/boxgate/boxgate/internal/problem"
)

// A Mover moves files between this machine and a box, within the gateway's limits.
type Mover struct {
	client   Client
	cap      int64 // of one transfer
	largest  int64 // of a file, in parts if need be
	progress func(done, total int64)
}

// A File is one that was moved, at its new place.
type File struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// NewMover asks the gateway for its limits. progress is told of the bytes moved so far.
func (c Client) NewMover(ctx context.Context, progress func(done, total int64)) (Mover, error) {
	about, err := Call[struct{ TransferCap, ChunkedTransfers int64 }](ctx, c, Request{Method: http.MethodGet, Path: "/v1/about"})
	return Mover{c, about.TransferCap, max(about.TransferCap, about.ChunkedTransfers), progress}, err
}

// Largest returns the size of the largest file that can be moved.
func (m Mover) Largest() int64 { return m.largest }

func (m Mover) checkSize(name string, size int64) error {
	if size <= m.largest {
		return nil
	}
	return problem.TransferTooLarge.New(capHint, "%s is over the transfer cap of %s (%d bytes)", name, humanize.IBytes(uint64(m.largest)), m.largest)
}

// Upload replaces a file in the box with all of a local one, or leaves it as it was.
func (m Mover) Upload(ctx context.Context, local, remote string) (File, error) {
	f, err := os.Open(local)
	if err != nil {
		return File{}, err
	}
	defer f.Close()
	return m.UploadFrom(ctx, f, remote)
}

// UploadFrom is Upload for an open regular file.
func (m Mover) UploadFrom(ctx context.Context, f *os.File, remote string) (File, error) {
	stat, err := f.Stat()
	if err != nil {
		return File{}, err
	}
	if !stat.Mode().IsRegular() {
		return File{}, problem.Invalid.New("Send a directory by sync.", "%s is not a regular file", f.Name())
	}
	size := stat.Size()
	if err := m.checkSize(remote, size); err != nil {
		return File{}, err
	}
	if size <= m.cap {
		return Call[File](ctx, m.client, Request{Method: http.MethodPut, Path: InBox + "/files", Query: url.Values{"path": {remote}},
			Body: m.metered(io.NewSectionReader(f, 0, size), 0, size)})
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(f, 0, size)); err != nil {
		return File{}, err
	}
	sum := hex.EncodeToString(hash.Sum(nil))
	return File{absolute(remote), size}, m.inParts(ctx, size,
		func(offset int64) (io.ReadCloser, error) {
			return io.NopCloser(io.NewSectionReader(f, offset, min(m.cap, size-offset))), nil
		},
		func(offset int64, part io.Reader) (files.Progress, error) {
			return Call[files.Progress](ctx, m.client, Request{Method: http.MethodPut, Path: InBox + "/files/parts", Body: part,
				Query: url.Values{"path": {remote}, "sha256": {sum}, "size": {fmt.Sprint(size)}, "offset": {fmt.Sprint(offset)}}})
		})
}

// Download replaces a local file with all of one in the box, or leaves it as it was.
func (m Mover) Download(ctx context.Context, remote, local string) (File, error) {
	local, err := filepath.Abs(local)
	if err != nil {
		return File{}, err
	}
	reply, err := m.client.Open(ctx, Request{Method: http.MethodGet, Path: InBox + "/files", Query: url.Values{"path": {remote}}})
	if problem.Is(err, problem.TransferTooLarge) {
		return m.downloadInParts(ctx, remote, local)
	} else if err != nil {
		return File{}, err
	}
	defer reply.Close()
	info, err := files.Dir{MaxSize: m.cap}.Replace(local, m.metered(reply, 0, reply.Size))
	return File{local, info.Size}, err
}

func (m Mover) downloadInParts(ctx context.Context, remote, local string) (File, error) {
	info, err := m.stat(ctx, remote)
	if err == nil {
		err = m.checkSize(remote, info.Size)
	}
	if err != nil {
		return File{}, err
	}
	sums, err := boxDir{m.client, path.Dir(info.Path)}.Inspect(ctx, dirsync.InspectRequest{Hash: []string{path.Base(info.Path)}})
	if err != nil {
		return File{}, err
	}
	if len(sums.Hashes) != 1 || sums.Hashes[0] == "" {
		return File{}, errChanging(remote)
	}
	return File{local, info.Size}, m.inParts(ctx, info.Size,
		func(offset int64) (io.ReadCloser, error) {
			return m.client.Open(ctx, Request{Method: http.MethodGet, Path: InBox + "/files/parts", Query: url.Values{"path": {remote}, "offset": {fmt.Sprint(offset)}}})
		},
		func(offset int64, part io.Reader) (files.Progress, error) {
			return files.Dir{MaxSize: m.cap}.AddPart(files.Part{Path: local, SHA256: sums.Hashes[0], Size: info.Size, Offset: offset}, part)
		})
}

func errChanging(name string) error {
	return problem.Conflict.New("Nothing was replaced. Try again when nothing writes to it.", "%s changed while it was moved", name)
}

// inParts goes on from what has arrived. The receiver takes only the part that
// comes next, so a part may be sent again, and it checks the hash at the end.
func (m Mover) inParts(ctx context.Context, size int64, open func(offset int64) (io.ReadCloser, error), add func(offset int64, part io.Reader) (files.Progress, error)) error {
	move := func(offset int64) (files.Progress, error) {
		part, err := open(offset)
		if err != nil {
			return files.Progress{}, err
		}
		defer part.Close()
		return add(offset, m.metered(part, offset, size))
	}
	at, err := add(0, bytes.NewReader(nil))
	for away := (outage{}); err == nil && !at.Complete; {
		switch next, failure := move(at.Received); {
		case failure == nil && next == at:
			err = errChanging("the file")
		case failure == nil:
			at, away = next, outage{}
		case !passing(failure) || !away.outlast(ctx):
			err = failure
		}
	}
	return err
}

// stat describes what a path in the box leads to.
func (m Mover) stat(ctx context.Context, name string) (info files.Info, err error) {
	const maxLinks = 40 // as in Linux
	for range maxLinks {
		info, err = Call[files.Info](ctx, m.client, Request{Method: http.MethodPost, Path: InBox + "/fs/stat", Body: files.StatRequest{Path: name}})
		if err != nil || info.Type != files.Symlink {
			break
		}
		if name = info.LinkTarget; !path.IsAbs(name) {
			name = path.Join(path.Dir(info.Path), name)
		}
	}
	return info, err
}

func absolute(remote string) string {
	if path.IsAbs(remote) {
		return path.Clean(remote)
	}
	return path.Join("/work", remote)
}

func (m Mover) metered(r io.Reader, done, total int64) io.Reader {
	return io.TeeReader(r, &meter{m.progress, done, total})
}

type meter struct {
	progress    func(done, total int64)
	done, total int64
}

func (m *meter) Write(p []byte) (int, error) {
	m.done += int64(len(p))
	m.progress(m.done, m.total)
	return len(p), nil
}
