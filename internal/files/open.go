package files

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// Open opens a regular file of at most MaxSize bytes. Read no more than the
// size that it returns: the file may grow.
func (d Dir) Open(path string) (*os.File, Info, error) {
	abs, err := d.Locate(path)
	if err != nil {
		return nil, Info{}, err
	}
	r, err := openRegular(abs, 0)
	if err != nil {
		return nil, Info{}, PathError(path, err)
	}
	f := os.NewFile(uintptr(r.fd), abs)
	stat, err := f.Stat()
	if err == nil && stat.Size() > d.MaxSize {
		err = d.errOverCap()
	}
	if err != nil {
		f.Close()
		return nil, Info{}, PathError(path, err)
	}
	return f, infoOf(abs, stat), nil
}

// A regular reads a regular file up to the size that it had when opened. It
// takes half the system calls of an [os.File], which a search feels.
type regular struct {
	fd   int
	left int64
}

func openRegular(abs string, flags int) (*regular, error) {
	flags |= syscall.O_RDONLY | syscall.O_CLOEXEC | syscall.O_NOCTTY | syscall.O_NONBLOCK // opening a FIFO must not wait
	fd, err := uninterrupted(func() (int, error) { return syscall.Open(abs, flags, 0) })
	if err != nil {
		return nil, err
	}
	var stat syscall.Stat_t
	switch err = syscall.Fstat(fd, &stat); {
	case err != nil:
	case stat.Mode&syscall.S_IFMT == syscall.S_IFDIR:
		err = syscall.EISDIR
	case stat.Mode&syscall.S_IFMT != syscall.S_IFREG:
		err = errIrregular()
	case stat.Size == 0: // under /proc, files have content and no size, and ours hold secrets
		if n, _ := syscall.Read(fd, make([]byte, 1)); n != 0 {
			err = errIrregular()
		}
	}
	if err != nil {
		syscall.Close(fd)
		return nil, err
	}
	return &regular{fd, stat.Size}, nil
}

func (r *regular) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	n, err := uninterrupted(func() (int, error) { return syscall.Read(r.fd, p[:min(int64(len(p)), r.left)]) })
	if err != nil {
		return 0, err
	}
	if n == 0 && len(p) > 0 {
		return 0, io.EOF
	}
	r.left -= int64(n)
	return n, nil
}

func (r *regular) Close() error { return syscall.Close(r.fd) }

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
}

// readWhole returns a regular file of at most MaxSize bytes.
func (d Dir) readWhole(abs string, flags int) ([]byte, error) {
	r, err := openRegular(abs, flags)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if r.left > d.MaxSize {
		return nil, d.errOverCap()
	}
	return io.ReadAll(r)
}
