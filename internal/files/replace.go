package files

import (
	"errors"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// TempPrefix starts the name of a file that is being written. It is not named
// after its target, whose name may be as long as a name can be.
const TempPrefix = ".upload-"

// Replace changes a file all at once, or not at all. It makes missing parents,
// keeps the file's mode, and writes through a symbolic link instead of replacing it.
func (d Dir) Replace(path string, content io.Reader) (Info, error) {
	abs, err := d.Locate(path)
	if err != nil {
		return Info{}, err
	}
	target := followLinks(abs)
	stat, err := d.replace(target, content, renameLocked)
	if err != nil {
		return Info{}, PathError(path, err)
	}
	return infoOf(abs, stat), nil
}

// renameLocked locks only now: a slow upload must not hold up edits.
func renameLocked(temp, target string) error {
	defer lock(target)()
	return os.Rename(temp, target)
}

func (d Dir) replace(target string, content io.Reader, rename func(temp, target string) error) (fs.FileInfo, error) {
	mode := fs.FileMode(0o644)
	old, err := lstat(target)
	switch {
	case err != nil:
	case old.Type == Directory:
		return nil, syscall.EISDIR
	case old.Type != File:
		return nil, errIrregular()
	default:
		mode = fs.FileMode(old.Mode)
	}
	dir := filepath.Dir(target)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(dir, TempPrefix)
	if errors.Is(err, fs.ErrNotExist) { // as under /proc
		return nil, Errorf(ErrInvalid, "files cannot be made in this directory")
	} else if err != nil {
		return nil, err
	}
	defer os.Remove(f.Name())
	if old.Type == File {
		_ = f.Chown(int(old.Owner), int(old.Group)) // only root may
	}
	err = d.copyUpToCap(f, content)
	chmodErr := f.Chmod(mode)
	stat, statErr := f.Stat()
	if err := errors.Join(err, chmodErr, statErr, f.Sync(), f.Close()); err != nil {
		return nil, err
	}
	return stat, rename(f.Name(), target)
}

func (d Dir) copyUpToCap(w io.Writer, content io.Reader) error {
	if n, err := io.Copy(w, io.LimitReader(content, d.MaxSize)); err != nil || n < d.MaxSize {
		return err
	}
	switch _, err := io.ReadFull(content, make([]byte, 1)); {
	case err == nil:
		return d.errOverCap()
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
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

// changing keeps a file from being replaced between an edit's read and its write.
var changing [64]sync.Mutex

// lock goes by the base name, which is the same however the directory is reached.
func lock(target string) (unlock func()) {
	hash := fnv.New32a()
	hash.Write([]byte(filepath.Base(target)))
	mu := &changing[hash.Sum32()%uint32(len(changing))]
	mu.Lock()
	return mu.Unlock
}
