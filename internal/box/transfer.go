package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/dirsync"
	"github.com/boxgate/boxgate/internal/files"
	"github.com/boxgate/boxgate/internal/problem"
)

// UsualTransferCap holds unless the operator sets another.
const UsualTransferCap = 6 << 20

const splitHint = "Move a tree by sync. For one larger file, ask the operator for chunked_transfers, or split it and join the parts with a command."

// A File is one that was moved in or out of a box.
type File struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// ParseSize reads a size such as 6MiB.
func ParseSize(s string) (int64, error) {
	size, err := humanize.ParseBytes(s)
	// humanize drops commas, and would read 1,5MiB as 15.
	if err != nil || size == 0 || size > math.MaxInt64/2 || strings.Contains(s, ",") {
		return 0, fmt.Errorf("%s is not a size above zero", s)
	}
	return int64(size), nil
}

// CheckTransfer returns the error for moving more than the cap.
func (s *Settings) CheckTransfer(size int64) error {
	if size <= s.TransferCap {
		return nil
	}
	return problem.TransferTooLarge.New(splitHint,
		"the file is over the transfer cap of %s (%d bytes)", humanize.IBytes(uint64(s.TransferCap)), s.TransferCap)
}

// checkParts returns the error for moving a file of that size in parts.
func (s *Settings) checkParts(size int64) error {
	if s.ChunkedTransfers == 0 {
		return s.CheckTransfer(s.TransferCap + 1)
	}
	if size > s.ChunkedTransfers {
		return problem.TransferTooLarge.New("Ask the operator to raise chunked_transfers.",
			"the file is over the %s that can be moved in parts", humanize.IBytes(uint64(s.ChunkedTransfers)))
	}
	return nil
}

// CheckFilePath returns the error for a path that cannot be a file's.
func CheckFilePath(name string) error {
	if strings.HasSuffix(name, "/") {
		return problem.Invalid.New("Add the file's name.", "path: %.200s names a directory", name)
	}
	return CheckPath("path", name)
}

// Upload replaces a file with all of content, or leaves it as it was.
func (b *Box) Upload(ctx context.Context, name string, content io.Reader) (File, error) {
	info, err := send(ctx, b, wire.WriteFile, wire.FilePath{Path: b.Root().Abs(name)}, content)
	return File{Path: info.Path, Bytes: info.Size}, err
}

// UploadPart adds to a file that is too large for one transfer.
func (b *Box) UploadPart(ctx context.Context, part files.Part, content io.Reader) (files.Progress, error) {
	if err := b.fleet.Settings().checkParts(part.Size); err != nil {
		return files.Progress{}, err
	}
	return send(ctx, b, wire.WritePart, part, content)
}

// Write is Upload for text, and says what has changed.
func (b *Box) Write(ctx context.Context, req files.WriteRequest) (files.WriteResult, error) {
	return send(ctx, b, wire.Write, scoped(b, "", wire.FilePath{Path: b.Root().Real(req.Path)}), strings.NewReader(req.Content))
}

// Unpack merges an archive into a directory.
func (b *Box) Unpack(ctx context.Context, dir string, archive io.Reader) (dirsync.UnpackResult, error) {
	return send(ctx, b, wire.Unpack, scoped(b, dir, wire.None{}), archive)
}

// send makes a call whose request is followed by content.
func send[In, Out any](ctx context.Context, b *Box, op wire.Op[In, Out], in In, content io.Reader) (out Out, err error) {
	c, err := open(ctx, b, ForOperation, transferTimeout, op, in)
	if err != nil {
		return out, err
	}
	source := &upload{Reader: content, box: b}
	if c.SendBody(source); source.err != nil { //nolint:errcheck // a failed write is explained by the reply
		// The reply says that boxd has cleaned up.
		if c.CloseWrite() == nil {
			_, _ = op.Reply(c.Stream)
		}
		return out, c.fail(source.err)
	}
	out, err = op.Reply(c.Stream)
	return out, c.fail(err)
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

// ReadUpload returns all of content, under the rules of an upload.
func (b *Box) ReadUpload(content io.Reader) ([]byte, error) {
	return io.ReadAll(&upload{Reader: content, box: b})
}

// Download opens a file that is within the cap.
func (b *Box) Download(ctx context.Context, name string) (*Download, error) {
	return b.download(ctx, name, 0, b.fleet.Settings().CheckTransfer)
}

// DownloadPart opens as much of a larger file, from an offset, as the cap allows.
func (b *Box) DownloadPart(ctx context.Context, name string, offset int64) (*Download, error) {
	if err := b.fleet.Settings().checkParts(0); err != nil {
		return nil, err
	}
	return b.download(ctx, name, offset, b.fleet.Settings().checkParts)
}

// Export opens a file that goes to the operator and to no caller, and so has a limit of its own.
func (b *Box) Export(ctx context.Context, name string) (*Download, error) {
	return b.openFile(ctx, name, 0)
}

func (b *Box) download(ctx context.Context, name string, offset int64, check func(size int64) error) (*Download, error) {
	d, err := b.openFile(ctx, name, offset)
	if err != nil {
		return nil, err
	}
	if err := check(offset + d.Size); err != nil {
		d.Close()
		return nil, err
	}
	d.Size = min(d.Size, b.fleet.Settings().TransferCap)
	d.Reader = io.LimitReader(d.Reader, d.Size)
	return d, nil
}

func (b *Box) openFile(ctx context.Context, name string, offset int64) (*Download, error) {
	c, err := open(ctx, b, ForOperation, transferTimeout, wire.ReadFile, wire.FilePath{Path: b.Root().Abs(name), Offset: offset})
	if err != nil {
		return nil, err
	}
	if offset > 0 && !c.lease.link.can(wire.CanUseTools) {
		return nil, c.fail(errOldDaemon)
	}
	info, err := wire.ReadFile.Reply(c.Stream)
	if err != nil {
		return nil, c.fail(err)
	}
	size := max(info.Size-offset, 0)
	return &Download{Reader: io.LimitReader(c.Body(), size), Size: size, Name: path.Base(name), Close: c.end}, nil
}

// Pack returns an archive of paths in a directory, which is within the cap.
func (b *Box) Pack(ctx context.Context, dir string, req dirsync.PackRequest) ([]byte, error) {
	c, err := open(ctx, b, ForOperation, transferTimeout, wire.Pack, scoped(b, dir, req))
	if err != nil {
		return nil, err
	}
	if _, err := wire.Pack.Reply(c.Stream); err != nil {
		return nil, c.fail(err)
	}
	settings := b.fleet.Settings()
	archive, err := io.ReadAll(io.LimitReader(c.Body(), settings.TransferCap+1))
	return archive, c.fail(errors.Join(err, settings.CheckTransfer(int64(len(archive)))))
}
