package dirsync

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/boxgate/boxgate/internal/files"
)

const (
	maxArchiveEntries = 100_000 // the directories that entries imply count too
	maxArchiveNames   = 16 << 20
	maxUnpacked       = 512 << 20 // or the cap, if that is more
	maxHeaders        = 256 << 20
	maxZstdWindow     = 32 << 20
)

// A budget keeps one archive within the limits.
type budget struct {
	limit          int64 // the cap
	content        int64
	entries, names int
}

func (b *budget) spend(header *tar.Header) error {
	b.content, b.entries, b.names = b.content+header.Size, b.entries+1, b.names+len(header.Name)
	switch {
	case header.Size > b.limit:
		return files.Errorf(files.ErrTooLarge, "is larger than the cap of %d bytes", b.limit)
	case b.content > b.maxContent():
		return files.Errorf(files.ErrTooLarge, "the archive's files come to more than %d bytes", b.maxContent())
	case b.entries > maxArchiveEntries || b.names > maxArchiveNames:
		return files.Errorf(files.ErrTooLarge, "the archive has more than %d entries or %d bytes of names", maxArchiveEntries, maxArchiveNames)
	}
	return nil
}

func (b *budget) maxContent() int64 { return max(maxUnpacked, b.limit) }

// Names lists the paths of an archive's entries, in its order. It refuses what
// [Local.Unpack] would with that cap, whatever the destination.
func Names(ctx context.Context, archive io.Reader, limit int64) ([]string, error) {
	_, names, err := readChecked(ctx, archive, limit)
	return names, err
}

// readChecked reads an archive to its checksum, so that nothing is written from one that is broken or refused.
func readChecked(ctx context.Context, archive io.Reader, limit int64) (content []byte, names []string, err error) {
	if content, err = readCapped(archive, limit); err != nil {
		return nil, nil, err
	}
	c := checker{budget{limit: limit}, map[string]byte{"": tar.TypeDir}}
	err = eachEntry(ctx, content, limit, func(header *tar.Header, _ io.Reader) error {
		names = append(names, header.Name)
		return files.PathError(header.Name, c.check(header))
	})
	return content, names, err
}

type checker struct {
	budget
	types map[string]byte // of each path so far
}

func (c *checker) check(header *tar.Header) error {
	if earlier, seen := c.types[header.Name]; seen && (earlier == tar.TypeDir) != (header.Typeflag == tar.TypeDir) {
		return files.Errorf(files.ErrInvalid, "is in the archive both as a directory and as something else")
	}
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeDir:
	case tar.TypeSymlink:
		if header.Linkname == "" || len(header.Linkname) >= maxPathBytes {
			return files.Errorf(files.ErrInvalid, "is a symlink whose target is empty or too long")
		}
	case tar.TypeLink:
		if c.types[header.Linkname] != tar.TypeReg {
			return files.Errorf(files.ErrInvalid, "is a hard link to something other than a file earlier in the archive")
		}
	default:
		return files.Errorf(files.ErrInvalid, "is a device, a FIFO or another kind of entry that is not unpacked")
	}
	c.types[header.Name] = header.Typeflag
	for dir := parent(header.Name); c.types[dir] != tar.TypeDir; dir = parent(dir) {
		if _, seen := c.types[dir]; seen {
			return files.Errorf(files.ErrInvalid, "is under %s, which the archive does not make a directory", dir)
		}
		c.types[dir] = tar.TypeDir
		c.entries++
	}
	return c.spend(header)
}

// eachEntry visits the entries under the top, with their names made plain and checked.
func eachEntry(ctx context.Context, archive []byte, limit int64, visit func(*tar.Header, io.Reader) error) error {
	decompressed, err := decompress(archive)
	if err != nil {
		return errBroken(err)
	}
	defer decompressed.Close()
	stream := &io.LimitedReader{R: decompressed, N: (&budget{limit: limit}).maxContent() + maxHeaders}
	for entries := tar.NewReader(stream); ctx.Err() == nil; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			if _, err = io.Copy(io.Discard, stream); err == nil && stream.N > 0 {
				return nil
			}
		}
		if stream.N == 0 {
			return files.Errorf(files.ErrTooLarge, "the archive unpacks to too much")
		} else if err != nil {
			return errBroken(err)
		}
		switch header.Name = plain(header.Name); header.Typeflag {
		case tar.TypeGNUSparse:
			header.Typeflag = tar.TypeReg
		case tar.TypeLink:
			header.Linkname = plain(header.Linkname)
		case tar.TypeXGlobalHeader:
			continue
		case tar.TypeDir:
			if header.Name == "" {
				continue
			}
		}
		if header.Typeflag != tar.TypeReg {
			header.Size = 0
		}
		if err := checkPath(header.Name); err != nil {
			return err
		}
		if err := visit(header, entries); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// plain drops the dots and slashes that mean nothing, and keeps those that lead outside for checkPath to refuse.
func plain(name string) string {
	if strings.HasPrefix(name, "/") {
		return name
	}
	return strings.Join(slices.DeleteFunc(strings.Split(name, "/"), func(s string) bool { return s == "" || s == "." }), "/")
}

func decompress(archive []byte) (io.ReadCloser, error) {
	switch {
	case bytes.HasPrefix(archive, []byte("\x1f\x8b")):
		return gunzip(archive)
	case bytes.HasPrefix(archive, []byte("\x28\xb5\x2f\xfd")):
		r, err := zstd.NewReader(bytes.NewReader(archive), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return r.IOReadCloser(), nil
	}
	return nil, errors.New("it starts as neither does")
}

// gunzip reads every gzip member, and bears with the zeros that bsdtar pads its output to a pipe with.
func gunzip(archive []byte) (io.ReadCloser, error) {
	r := &gzipMembers{rest: bytes.NewBuffer(archive)}
	return r, r.start()
}

type gzipMembers struct {
	gzip.Reader
	rest *bytes.Buffer
}

func (r *gzipMembers) start() error {
	defer r.Multistream(false)
	return r.Reset(r.rest)
}

func (r *gzipMembers) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if errors.Is(err, io.EOF) && len(bytes.TrimLeft(r.rest.Bytes(), "\x00")) > 0 {
		err = r.start()
	}
	return n, err
}

func errBroken(cause error) error {
	return files.Errorf(files.ErrInvalid, "the archive is not a whole tar with gzip or zstd: %v", cause)
}
