package boxd

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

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
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil {
		if err := requireRegular(info); err != nil {
			return 0, err
		}
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return 0, err
	}
	f, err := renameio.NewPendingFile(path,
		renameio.WithTempDir(dir), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return 0, err
	}
	defer f.Cleanup() //nolint:errcheck // nothing is left to clean after a success
	size, err := io.Copy(f, content)
	if err != nil {
		return 0, err
	}
	return size, f.CloseAtomicallyReplace()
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
