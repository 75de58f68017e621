package workcopy

import (
	"errors"
	"io/fs"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// A dir is an open directory. Its methods take one name and follow no link, so
// whatever happens to a tree meanwhile, they stay in it. They make fewer system
// calls than those of os.Root, and the calls are most of what a command costs.
type dir struct {
	fd   int
	path string // for errors
}

const openFlags = unix.O_CLOEXEC | unix.O_NOFOLLOW | unix.O_NOCTTY | unix.O_NONBLOCK // a FIFO must not make it wait

// anywhere takes whole paths for names.
var anywhere = dir{fd: unix.AT_FDCWD}

func openDir(path string) (dir, error) { return anywhere.enter(path) }

func (d dir) close() { unix.Close(d.fd) }

func (d dir) join(name string) string { return join(d.path, name) }

// join is filepath.Join for parts that are clean already, or empty.
func join(parent, name string) string {
	if parent == "" || name == "" {
		return parent + name
	}
	return parent + "/" + name
}

func (d dir) failed(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: d.join(name), Err: err}
}

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}

func (d dir) open(name string, flags int, mode uint32) (int, error) {
	fd, err := uninterrupted(func() (int, error) { return unix.Openat(d.fd, name, flags|openFlags, mode) })
	return fd, d.failed("open", name, err)
}

func (d dir) enter(name string) (dir, error) {
	fd, err := d.open(name, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	return dir{fd, d.join(name)}, err
}

func (d dir) lstat(name string) (stat unix.Stat_t, err error) {
	_, err = uninterrupted(func() (int, error) { return 0, unix.Fstatat(d.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	return stat, d.failed("stat", name, err)
}

// chmod does follow a link, so it is for a name that was just seen to be none.
func (d dir) chmod(name string, mode uint32) error {
	return d.failed("chmod", name, unix.Fchmodat(d.fd, name, mode&permissions, 0))
}

func (d dir) readlink(name string) ([]byte, error) {
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(d.fd, name, target)
	return target[:max(n, 0)], d.failed("readlink", name, err)
}

// A buffer holds any file that goes into a pack.
type buffer [maxPacked]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// names lists a directory that has not been listed since it was opened, in order.
func (d dir) names() (names []string, _ error) {
	b := buffers.Get().(*buffer)
	defer buffers.Put(b)
	for {
		n, err := uninterrupted(func() (int, error) { return unix.ReadDirent(d.fd, b[:64<<10]) })
		if n <= 0 {
			slices.Sort(names)
			return names, d.failed("list", "", err)
		}
		_, _, names = unix.ParseDirent(b[:n], -1, names)
	}
}

// move gives an entry of d the place of n in another directory.
func (d dir) move(name string, to dir, n *node) error {
	readOnly := n.isDir() && n.mode&unix.S_IWUSR == 0 // its ".." has to change
	if readOnly {
		if err := d.chmod(name, n.mode|unix.S_IWUSR); err != nil {
			return err
		}
	}
	if err := unix.Renameat(d.fd, name, to.fd, n.name); err != nil || !readOnly {
		return to.failed("replace", n.name, err)
	}
	return to.chmod(n.name, n.mode)
}

// readFull fills p, unless the file ends first.
func readFull(fd int, p []byte) ([]byte, error) {
	for filled := 0; filled < len(p); {
		n, err := uninterrupted(func() (int, error) { return unix.Read(fd, p[filled:]) })
		if n <= 0 {
			return p[:filled], err
		}
		filled += n
	}
	return p, nil
}

func writeAt(fd int, p []byte, offset int64) error {
	for len(p) > 0 {
		n, err := uninterrupted(func() (int, error) { return unix.Pwrite(fd, p, offset) })
		if err != nil {
			return err
		}
		p, offset = p[n:], offset+int64(n)
	}
	return nil
}
