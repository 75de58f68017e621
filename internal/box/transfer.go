package box

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/problem"
)

const transferTimeout = 30 * time.Minute

// A File is one that was moved in or out of a box.
type File struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// CheckTransfer returns the error for moving more than the cap.
func (s *Settings) CheckTransfer(size int64) error {
	if size <= s.TransferCap {
		return nil
	}
	return problem.TransferTooLarge.New("Split the file into parts under the cap, and join them with a command.",
		"the file is over the transfer cap of %s (%d bytes)", humanize.IBytes(uint64(s.TransferCap)), s.TransferCap)
}

func checkFilePath(path string) error {
	if strings.HasSuffix(path, "/") {
		return problem.Invalid.New("Add the file's name.", "path: %.200s names a directory", path)
	}
	return checkPath("path", path)
}

// Upload replaces a file with all of content, or leaves it as it was.
func (b *Box) Upload(ctx context.Context, path string, content io.Reader) (File, error) {
	stream, done, err := b.openTransfer(ctx, wire.WriteFile, path)
	if err != nil {
		return File{}, err
	}
	defer done()
	source := &upload{Reader: content, box: b}
	if stream.SendBody(source); source.err != nil { //nolint:errcheck // a failed write is explained by the reply
		// The reply says that boxd has cleaned up.
		if stream.CloseWrite() == nil {
			_, _ = wire.WriteFile.Reply(stream)
		}
		return File{}, source.err
	}
	info, err := wire.WriteFile.Reply(stream)
	return File{Path: info.Path, Bytes: source.size}, b.explain(err)
}

// An upload fails, instead of ending, if it passes the cap or the box is taken over meanwhile.
type upload struct {
	io.Reader
	box  *Box
	size int64
	err  error
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	u.size += int64(n)
	u.err = errors.Join(u.box.fleet.Settings().CheckTransfer(u.size), u.box.CheckNotTakenOver())
	if u.err == nil && err != nil && !errors.Is(err, io.EOF) {
		u.err = errors.Join(err, problem.Invalid.New("The file is unchanged. Send it again.", "the upload could not be read to its end: %v", err))
	}
	if u.err != nil {
		return 0, u.err
	}
	return n, err
}

// A Download is a file's content. It keeps the box awake until it is closed.
type Download struct {
	io.Reader
	Size  int64
	Close func()
}

// Download opens a file that is within the cap.
func (b *Box) Download(ctx context.Context, path string) (*Download, error) {
	stream, done, err := b.openTransfer(ctx, wire.ReadFile, path)
	if err != nil {
		return nil, err
	}
	info, err := wire.ReadFile.Reply(stream)
	if err == nil {
		err = b.fleet.Settings().CheckTransfer(info.Size)
	}
	if err != nil {
		done()
		return nil, b.explain(err)
	}
	return &Download{Reader: io.LimitReader(stream.Body(), info.Size), Size: max(info.Size, 0), Close: done}, nil
}

func (b *Box) openTransfer(ctx context.Context, op wire.Op[wire.FilePath, wire.FileInfo], path string) (stream *wire.Stream, done func(), err error) {
	if err := checkFilePath(path); err != nil {
		return nil, nil, err
	}
	lease, err := b.Use(ForOperation)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := lease.link.bound(ctx, transferTimeout)
	done = func() { cancel(); lease.End() } // the stream closes with its context
	if stream, err = op.Open(ctx, lease.link.session, wire.FilePath{Path: Abs(path)}); err != nil {
		done()
		return nil, nil, b.explain(err)
	}
	return stream, done, nil
}
