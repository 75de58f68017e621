package workcopy

import (
	"cmp"
	"crypto/rand"

	"golang.org/x/sys/unix"
)

const createFlags = unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL

// stage builds a node and all below it in scratch, where nothing else writes, and returns its name there.
// Entries get the modification time in their stamps, if any, and then their new stamps.
func (s *session) stage(n *node) (string, error) {
	name := rand.Text()
	return name, (&builder{store: s.store}).build(s.scratch.dir, name, n)
}

// stageCopy stages a whole working copy, whose top has no mode of its own.
func (s *session) stageCopy(top *node) (string, error) {
	top.mode = unix.S_IFDIR | 0o700
	name, err := s.stage(top)
	if err == nil {
		_, err = s.scratch.tick() // so that no edit can leave a stamp as it is
	}
	return name, err
}

type builder struct {
	store *store
	crew  crew
}

func (b *builder) build(d dir, name string, n *node) error {
	switch {
	case !n.isKept():
		return nil
	case n.isDir():
		return b.directory(d, name, n)
	case n.isLink():
		n.stamp = stamp{}
		target, err := b.store.get(n.id, nil)
		if err != nil {
			return err
		}
		return d.failed("link", name, unix.Symlinkat(string(target), d.fd, name))
	default:
		return b.file(d, name, n)
	}
}

func (b *builder) directory(parent dir, name string, n *node) error {
	if err := unix.Mkdirat(parent.fd, name, n.mode&0o777|unix.S_IRWXU); err != nil {
		return parent.failed("make", name, err)
	}
	d, err := parent.enter(name)
	if err != nil {
		return err
	}
	defer d.close()
	if err := b.crew.each(n.children, func(child *node) error { return b.build(d, child.name, child) }); err != nil {
		return err
	}
	return parent.failed("make", name, finish(parent, name, d.fd, n))
}

func (b *builder) file(d dir, name string, n *node) error {
	fd, err := b.create(d, name, n)
	if fd < 0 {
		return err
	}
	if err == nil {
		err = d.failed("write", name, finish(d, name, fd, n))
	}
	return cmp.Or(err, d.failed("write", name, unix.Close(fd)))
}

// create returns the file if it was opened, even with an error.
func (b *builder) create(d dir, name string, n *node) (int, error) {
	if b.store.loose[n.id] != "" {
		return b.store.createLoose(d, name, n.id)
	}
	room := buffers.Get().(*buffer)
	defer buffers.Put(room)
	content, err := b.store.get(n.id, room[:])
	if err != nil {
		return -1, err
	}
	fd, err := d.open(name, createFlags, n.mode&0o777)
	if err != nil {
		return -1, err
	}
	return fd, d.failed("write", name, writeAt(fd, content, 0))
}

// finish gives an open entry its time and mode, and its node the stamp.
func finish(d dir, name string, fd int, n *node) error {
	if n.stamp.mtime != 0 {
		at := unix.NsecToTimespec(n.stamp.mtime)
		if err := unix.UtimesNanoAt(d.fd, name, []unix.Timespec{at, at}, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return err
		}
	}
	var stat unix.Stat_t
	err := unix.Fstat(fd, &stat)
	if err == nil && modeOf(&stat) != n.mode {
		err = cmp.Or(unix.Fchmod(fd, n.mode&permissions), unix.Fstat(fd, &stat))
	}
	n.stamp = stampOf(&stat)
	return err
}
