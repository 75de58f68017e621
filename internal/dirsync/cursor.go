package dirsync

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/boxgate/boxgate/internal/files"
)

// A cursor moves about a tree without following any link. An [os.Root] alone
// would follow those that stay inside, such as one to .git.
type cursor struct {
	open  []*os.Root // the top, and each directory down to the current one
	names []string   // of those below the top
}

func openCursor(top string) (*cursor, error) {
	root, err := os.OpenRoot(top + "/.") // so that a FIFO is refused, not waited for
	return &cursor{open: []*os.Root{root}}, err
}

func (c *cursor) Close() {
	c.leave(0)
	c.open[0].Close()
}

func (c *cursor) leave(depth int) {
	for _, dir := range c.open[depth+1:] {
		dir.Close()
	}
	c.open, c.names = c.open[:depth+1], c.names[:depth]
}

// enter opens a directory, which is good until the cursor next moves.
func (c *cursor) enter(dir string, create bool) (*os.Root, error) {
	depth := 0
	for name := range strings.FieldsFuncSeq(dir, func(r rune) bool { return r == '/' }) {
		if depth == len(c.names) || c.names[depth] != name {
			c.leave(depth)
			child, err := openChild(c.open[depth], name, create)
			if err != nil {
				return nil, err
			}
			c.open, c.names = append(c.open, child), append(c.names, name)
		}
		depth++
	}
	c.leave(depth)
	return c.open[depth], nil
}

func openChild(dir *os.Root, name string, create bool) (*os.Root, error) {
	stat, err := dir.Lstat(name)
	if create && errors.Is(err, fs.ErrNotExist) {
		if err = dir.Mkdir(name, 0o777); errors.Is(err, fs.ErrExist) {
			return openChild(dir, name, false)
		}
	} else if err == nil && !stat.IsDir() {
		err = &notDirError{name}
	}
	if err != nil {
		return nil, err
	}
	return dir.OpenRoot(name)
}

type notDirError struct{ name string }

func (e *notDirError) Error() string {
	return e.name + " is not a directory, and symlinks are not followed"
}
func (e *notDirError) Unwrap() error { return files.ErrInvalid }

// isGone reports whether an error only means that the tree has no such path.
func isGone(err error) bool {
	_, notDir := errors.AsType[*notDirError](err)
	return notDir || errors.Is(err, fs.ErrNotExist)
}

// find returns an entry, and the directory that holds it.
func (c *cursor) find(path string) (*os.Root, fs.FileInfo, error) {
	if err := checkPath(path); err != nil {
		return nil, nil, err
	}
	dir, name := split(path)
	root, err := c.enter(dir, false)
	if err != nil {
		return nil, nil, err
	}
	stat, err := root.Lstat(name)
	return root, stat, err
}

// openFile opens a regular file that find returned, and describes it as it is now.
func openFile(dir *os.Root, name string) (*os.File, fs.FileInfo, error) {
	f, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	stat, err := f.Stat()
	if err == nil && !stat.Mode().IsRegular() {
		err = fs.ErrNotExist
	}
	if err != nil {
		f.Close()
		return nil, nil, err
	}
	outlastTick(stat.ModTime())
	return f, stat, nil
}

// outlastTick waits until the file system's clock has moved on from a time,
// so that a change to a file after it is read cannot leave its time the same.
func outlastTick(modified time.Time) {
	tick := 10 * time.Millisecond
	if modified.Nanosecond() == 0 {
		tick += time.Second
	}
	if age := time.Since(modified); age >= 0 {
		time.Sleep(tick - age)
	}
}
