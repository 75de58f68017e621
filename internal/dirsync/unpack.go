package dirsync

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/boxgate/boxgate/internal/files"
)

// Unpack implements [Side]. Each file is replaced whole or not at all. A file
// or symlink gives way to a directory, but only an empty directory to a file.
func (l Local) Unpack(ctx context.Context, archive io.Reader) (UnpackResult, error) {
	content, _, err := readChecked(ctx, archive, l.Cap)
	if err != nil {
		return UnpackResult{}, err
	}
	if err := os.MkdirAll(l.Root, 0o777); err != nil {
		return UnpackResult{}, files.PathError(l.Root, err)
	}
	c, err := openCursor(l.Root)
	if err != nil {
		return UnpackResult{}, files.PathError(l.Root, err)
	}
	defer c.Close()

	var result UnpackResult
	var dirs []Entry
	u := unpacker{c, files.TempPrefix + rand.Text(), make([]byte, 64<<10)}
	err = eachEntry(ctx, content, l.Cap, func(header *tar.Header, content io.Reader) error {
		if header.Typeflag == tar.TypeDir {
			dirs = append(dirs, Entry{Path: header.Name, Type: files.Directory, Mode: uint32(header.Mode), ModTime: header.ModTime.UnixNano()})
		}
		result.Entries, result.Bytes = result.Entries+1, result.Bytes+header.Size
		return files.PathError(header.Name, u.place(header, content))
	})
	if err == nil { // last, since filling a directory changes its time
		_, err = l.Amend(ctx, AmendRequest{Touch: dirs})
	}
	return result, err
}

type unpacker struct {
	*cursor
	temp   string
	buffer []byte
}

func (u unpacker) place(header *tar.Header, content io.Reader) error {
	dirPath, name := split(header.Name)
	dir, err := u.enter(dirPath, true)
	if err != nil {
		return err
	}
	old, missing := dir.Lstat(name)
	switch header.Typeflag {
	case tar.TypeDir:
		if missing == nil && !old.IsDir() {
			err = dir.Remove(name)
		}
		if err == nil {
			_, err = u.enter(header.Name, true)
		}
		return err
	case tar.TypeSymlink:
		err = dir.Symlink(header.Linkname, u.temp)
	case tar.TypeLink:
		err = u.open[0].Link(header.Linkname, path.Join(dirPath, u.temp))
	default:
		err = u.writeTemp(dir, header, content)
	}
	defer dir.Remove(u.temp) //nolint:errcheck // it is gone if all went well
	if err == nil && missing == nil && old.IsDir() {
		if err = dir.Remove(name); errors.Is(err, syscall.ENOTEMPTY) {
			err = files.Errorf(fs.ErrExist, "is a directory that is not empty, and the archive has a file there; remove it first")
		}
	}
	if err != nil {
		return err
	}
	return dir.Rename(u.temp, name)
}

func (u unpacker) writeTemp(dir *os.Root, header *tar.Header, content io.Reader) error {
	f, err := dir.OpenFile(u.temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{f}, content, u.buffer) // a bare file would bring a new buffer each time
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return touch(dir, u.temp, permissions(fs.FileMode(header.Mode), false), header.ModTime)
}
