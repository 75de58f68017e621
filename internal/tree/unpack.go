package tree

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// An Owner is a user and group of the host.
type Owner struct{ UID, GID int }

// Unpack makes dir, for owner, from an archive that [Pack] wrote. The directory
// has its name only once all of it is on disk.
func Unpack(ctx context.Context, archive, dir string, owner Owner) error {
	partial := dir + ".partial"
	if err := errors.Join(Remove(partial), os.Mkdir(partial, 0o700)); err != nil {
		return err
	}
	root, err := os.OpenRoot(partial)
	if err != nil {
		return err
	}
	defer root.Close()
	top, err := root.Open(".")
	if err != nil {
		return err
	}
	defer top.Close()

	var dirs []*tar.Header
	err = readArchive(ctx, archive, func(header *tar.Header, content io.Reader) error {
		if err := create(root, header, content); err != nil {
			return err
		}
		if err := root.Lchown(header.Name, owner.UID, owner.GID); err != nil {
			return err
		}
		if header.Typeflag == tar.TypeDir {
			dirs = append(dirs, header)
			return nil
		}
		return finish(root, header)
	})
	// Last, and deepest first: filling a directory changes its time, and needs its permission.
	for _, header := range slices.Backward(dirs) {
		if err == nil {
			err = finish(root, header)
		}
	}
	if err := errors.Join(err, syncAllUnder(top)); err != nil {
		return err
	}
	return commit(partial, dir)
}

// readArchive visits each entry, and checks the checksum of the whole.
func readArchive(ctx context.Context, archive string, visit func(*tar.Header, io.Reader) error) error {
	f, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer f.Close()
	decompressor, err := zstd.NewReader(f, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer decompressor.Close()
	for entries := tar.NewReader(interruptible{ctx, decompressor}); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, decompressor)
			return err
		}
		if err == nil {
			err = visit(header, entries)
		}
		if err != nil {
			return err
		}
	}
}

func create(root *os.Root, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(header.Name, 0o700)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, header.Name)
	case tar.TypeLink:
		return root.Link(header.Linkname, header.Name)
	case tar.TypeFifo:
		parent, err := root.Open(path.Dir(header.Name))
		if err != nil {
			return err
		}
		defer parent.Close()
		return makeFIFO(parent, path.Base(header.Name))
	case tar.TypeReg:
		f, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		layout, err := layoutIn(header)
		if err == nil {
			err = layout.write(f, content)
		}
		return errors.Join(err, f.Close())
	}
	return fmt.Errorf("%s: unknown kind of entry %q", header.Name, header.Typeflag)
}

func finish(root *os.Root, header *tar.Header) error {
	if header.Typeflag == tar.TypeSymlink || header.Typeflag == tar.TypeLink {
		return nil
	}
	return errors.Join(
		root.Chtimes(header.Name, header.ModTime, header.ModTime),
		root.Chmod(header.Name, fs.FileMode(header.Mode).Perm()),
	)
}
