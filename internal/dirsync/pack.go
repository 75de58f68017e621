package dirsync

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/boxgate/boxgate/internal/files"
)

// Pack implements [Side]. The archive is made in memory, so that every error comes before its first byte.
func (l Local) Pack(ctx context.Context, req PackRequest) (io.ReadCloser, error) {
	c, err := openCursor(l.Root)
	if err != nil {
		return nil, files.PathError(l.Root, err)
	}
	defer c.Close()
	archive := &cappedBuffer{limit: l.Cap}
	var compressor io.WriteCloser
	if req.Gzip {
		compressor = gzip.NewWriter(archive)
	} else if compressor, err = zstd.NewWriter(archive, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20)); err != nil {
		return nil, err
	}
	p := packer{cursor: c, out: tar.NewWriter(compressor), budget: budget{limit: l.Cap}, buffer: make([]byte, 64<<10)}
	for _, path := range req.Paths {
		if err := cmp.Or(ctx.Err(), p.add(path)); err != nil && !isGone(err) {
			return nil, files.PathError(path, err)
		}
	}
	if err := cmp.Or(p.out.Close(), compressor.Close()); err != nil {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(archive.content)), nil
}

type packer struct {
	*cursor
	out    *tar.Writer
	budget budget
	buffer []byte
}

func (p *packer) add(path string) error {
	dir, stat, err := p.find(path)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: path, Format: tar.FormatPAX} // which has times to the nanosecond
	var f *os.File
	switch stat.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag, header.Name = tar.TypeDir, path+"/"
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = dir.Readlink(stat.Name()); err != nil {
			return err
		}
	case 0:
		if f, stat, err = openFile(dir, stat.Name()); err != nil {
			return err
		}
		defer f.Close()
		header.Typeflag, header.Size = tar.TypeReg, stat.Size()
	default:
		return files.Errorf(files.ErrInvalid, "is a device, FIFO or socket, and cannot be packed")
	}
	header.Mode, header.ModTime = int64(stat.Mode().Perm()), stat.ModTime()
	if err := p.budget.spend(header); err != nil {
		return err
	}
	if err := p.out.WriteHeader(header); err != nil || header.Size == 0 {
		return err
	}
	n, err := io.CopyBuffer(p.out, io.LimitReader(f, header.Size), p.buffer)
	if err == nil && n < header.Size {
		err = files.Errorf(files.ErrInvalid, "shrank while it was read; try again")
	}
	return err
}

// A cappedBuffer holds an archive, and refuses to pass the cap.
type cappedBuffer struct {
	limit   int64
	content []byte
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if int64(len(b.content)+len(p)) > b.limit {
		return 0, files.Errorf(files.ErrTooLarge, "the archive is larger than the cap of %d bytes", b.limit)
	}
	b.content = append(b.content, p...)
	return len(p), nil
}

func readCapped(archive io.Reader, limit int64) ([]byte, error) {
	b := cappedBuffer{limit: limit}
	_, err := io.Copy(&b, archive)
	return b.content, err
}
