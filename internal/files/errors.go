package files

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// An error that the caller can mend matches one of these, [fs.ErrNotExist] or
// [fs.ErrExist]. Any other is an internal failure.
var (
	ErrInvalid  error = kind("invalid request")
	ErrTooLarge error = kind("too large")
	ErrNoSpace  error = kind("no space left")
)

type kind string

func (k kind) Error() string { return string(k) }

type refusal struct {
	kind    error
	message string
}

func (r *refusal) Error() string { return r.message }
func (r *refusal) Unwrap() error { return r.kind }

// Errorf returns an error that matches kind, without kind's words in its message.
func Errorf(kind error, format string, args ...any) error {
	return &refusal{kind, fmt.Sprintf(format, args...)}
}

// PathError gives err its kind, and names the path that the caller asked for
// instead of a temporary one. It returns nil for nil.
func PathError(path string, err error) error {
	if err == nil {
		return nil
	}
	path = cmp.Or(path, ".")
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case syscall.ENOENT:
		return Errorf(fs.ErrNotExist, "%s: %v", path, errno)
	case syscall.EEXIST, syscall.ENOTEMPTY:
		return Errorf(fs.ErrExist, "%s: %v", path, errno)
	case syscall.ENOSPC, syscall.EDQUOT:
		return Errorf(ErrNoSpace, "%s: %v", path, errno)
	case syscall.EFBIG:
		return Errorf(ErrTooLarge, "%s: %v", path, errno)
	case syscall.EACCES, syscall.EPERM, syscall.EROFS, syscall.EISDIR, syscall.ENOTDIR, syscall.ELOOP, syscall.ENAMETOOLONG,
		syscall.EINVAL, syscall.EILSEQ, syscall.EBUSY, syscall.ETXTBSY, syscall.ENXIO, syscall.ENODEV, syscall.EOPNOTSUPP:
		return Errorf(ErrInvalid, "%s: %v", path, errno)
	default:
		return fmt.Errorf("%s: %w", path, err)
	}
}

func errIrregular() error { return Errorf(ErrInvalid, "is not a regular file") }

func errBinary() error {
	return Errorf(ErrInvalid, "is a binary file, not text; download it to get its bytes")
}

func (d Dir) errOverCap() error {
	return Errorf(ErrTooLarge, "is larger than the cap of %d bytes", d.MaxSize)
}
