package boxd

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

func (d *Daemon) readFile(stream *wire.Stream, req wire.FilePath) (wire.FileInfo, error) {
	path := d.resolve(req.Path)
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // opening a FIFO must not wait
	if err != nil {
		return wire.FileInfo{}, fileError(path, err)
	}
	info, err := f.Stat()
	if err == nil {
		err = requireRegular(info)
	}
	if err == nil && info.Size() == 0 {
		if n, _ := f.Read(make([]byte, 1)); n > 0 { // as under /proc, it has content and no size
			err = errIrregular
		}
	}
	if err != nil {
		f.Close()
		return wire.FileInfo{}, fileError(path, err)
	}
	stream.Then(func() error {
		defer f.Close()
		return stream.SendBody(io.LimitReader(f, info.Size()))
	})
	return wire.FileInfo{Path: path, Size: info.Size()}, nil
}

func (d *Daemon) writeFile(stream *wire.Stream, req wire.FilePath) (wire.FileInfo, error) {
	path := d.resolve(req.Path)
	size, err := replaceFile(path, stream.Body())
	if err != nil {
		return wire.FileInfo{}, fileError(path, err)
	}
	return wire.FileInfo{Path: path, Size: size}, nil
}

// replaceFile changes the file all at once, or not at all. It keeps the file's
// mode, and writes through a symbolic link instead of replacing it.
func replaceFile(path string, content io.Reader) (int64, error) {
	path = followLinks(path)
	old, statErr := os.Lstat(path)
	if statErr == nil {
		if err := requireRegular(old); err != nil {
			return 0, err
		}
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return 0, err
	}
	// Not named after the file, whose name may be as long as a name can be.
	f, err := os.CreateTemp(dir, ".upload-")
	if err != nil {
		return 0, err
	}
	defer os.Remove(f.Name())
	mode := fs.FileMode(0o644)
	if statErr == nil {
		mode = old.Mode().Perm()
	}
	size, err := io.Copy(f, content)
	if err := errors.Join(err, f.Chmod(mode), f.Sync(), f.Close()); err != nil {
		return 0, err
	}
	return size, os.Rename(f.Name(), path)
}

// followLinks returns the path that a chain of symbolic links ends at, whether or not it exists.
func followLinks(path string) string {
	const maxLinks = 40 // as in Linux
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.EvalSymlinks(filepath.Dir(path)) // it exists, since the link does
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return path
}

var errIrregular = errors.New("is not a regular file")

func requireRegular(info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return syscall.EISDIR
	case !info.Mode().IsRegular():
		return errIrregular
	}
	return nil
}

// fileError names the path that the caller asked for, not a temporary one.
func fileError(path string, err error) error {
	kind := wire.Invalid
	errno, isErrno := errors.AsType[syscall.Errno](err)
	switch {
	case errno == syscall.ENOENT:
		kind = wire.NotFound
	case errno == syscall.ENOSPC, errno == syscall.EDQUOT:
		kind = wire.Exhausted
	case errno == syscall.EIO, !isErrno && !errors.Is(err, errIrregular):
		kind = wire.Failed
	}
	if isErrno {
		err = errno
	}
	return kind.Errorf("path: %s: %v", path, err)
}
