package workcopy

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const (
	// Work is counted in bytes read. An index is saved when that spares the next scan more than it costs.
	workPerEntry = 16 << 10
	worthAnIndex = 2 << 20
	// In a lighter directory, a stat of each entry costs less than asking whether it matters.
	worthSkipping = 64
)

var errChanged = errors.New("it keeps changing")

// A scanner brings a tree of nodes up to date with a directory.
type scanner struct {
	*session
	keep    bool                               // puts what it finds in the store
	foreign bool                               // the directory is the source, in which not even a mode may change
	skip    func(path string, isDir bool) bool // what may be left out of date, or nil

	began int64
	work  atomic.Int64
	crew  crew
}

// snapshot puts all of a working copy in the store.
func (s *session) snapshot(w Workspace) (*node, error) {
	return (&scanner{session: s, keep: true}).scanCopy(w)
}

func (s *scanner) scanCopy(w Workspace) (*node, error) {
	top := w.loadIndex()
	if err := s.scan(w.Dir(), top); err != nil {
		return nil, err
	}
	if s.work.Load() >= worthAnIndex {
		s.warn("save the index", s.saveIndex(w, top))
	}
	return top, nil
}

func (s *scanner) scan(path string, top *node) (err error) {
	if s.began, err = s.scratch.tick(); err != nil {
		return err
	}
	stat, err := anywhere.lstat(path)
	if err != nil {
		return err
	}
	top.mode = modeOf(&stat)
	return s.directory(anywhere, path, "", top, &stat)
}

// entry looks again at what changes under its hands, and passes over what it cannot read.
func (s *scanner) entry(d dir, parent string, n *node) (err error) {
	for range 3 {
		if err = s.look(d, parent, n); err == nil || !concerns(err, d.join(n.name)) {
			return err
		}
	}
	*n = node{name: n.name, mode: unreadable}
	s.notify("left out %s: %v", d.join(n.name), errors.Unwrap(err))
	return nil
}

// concerns reports whether an error is about the state of one entry, and not of the disk or the store.
func concerns(err error, path string) bool {
	failure, ok := errors.AsType[*fs.PathError](err)
	return ok && failure.Path == path && slices.ContainsFunc(
		[]error{fs.ErrPermission, fs.ErrNotExist, unix.ELOOP, unix.ENOTDIR, unix.EINVAL, unix.ENXIO, errChanged},
		func(cause error) bool { return errors.Is(err, cause) })
}

func (s *scanner) look(d dir, parent string, n *node) error {
	stat, err := d.lstat(n.name)
	if errors.Is(err, fs.ErrNotExist) {
		n.mode = vanished
		return nil
	} else if err != nil {
		return err
	}
	mode := modeOf(&stat)
	if mode&unix.S_IFMT != n.kind() {
		*n = node{name: n.name}
	}
	if n.mode = mode; s.foreign && !n.isDir() && !isOurs(&stat) {
		n.mode &^= unix.S_ISUID | unix.S_ISGID // the copy has another owner
	}
	unchanged := n.stamp == stampOf(&stat)
	if !n.isKept() || unchanged && !n.isDir() && (!s.keep || s.store.has(n.id)) {
		return nil
	}
	path := join(parent, n.name)
	if s.skip != nil && (!unchanged || n.weight >= worthSkipping) && s.skip(path, n.isDir()) {
		return nil
	}
	if lacking := lacks(&stat); lacking != 0 && !s.foreign && d.chmod(n.name, mode|lacking) == nil {
		defer func() { s.warn("put a mode back", d.chmod(n.name, mode)) }()
	}
	if n.isDir() {
		return s.directory(d, n.name, path, n, &stat)
	}
	if n.id, err = s.store.take(d, n, s.keep); err != nil {
		return err
	}
	s.learn(n, &stat)
	return nil
}

var self = uint32(os.Geteuid())

func isOurs(stat *unix.Stat_t) bool { return stat.Uid == self }

// lacks returns the permissions that the user has to lend an entry of their own in order to read it.
func lacks(stat *unix.Stat_t) uint32 {
	switch mode := modeOf(stat); {
	case self == 0 || !isOurs(stat) || mode == unix.S_IFLNK:
		return 0
	case mode&unix.S_IFMT == unix.S_IFDIR:
		return (unix.S_IRUSR | unix.S_IXUSR) &^ mode
	default:
		return unix.S_IRUSR &^ mode
	}
}

// learn takes the stat from before an entry was read. One that changed during
// this scan may change again within the same tick, and keep its stamp.
func (s *scanner) learn(n *node, stat *unix.Stat_t) {
	s.work.Add(workPerEntry + stat.Size)
	if n.stamp = stampOf(stat); n.stamp.ctime >= s.began {
		n.stamp.doubt()
	}
}

func (s *scanner) directory(parent dir, name, path string, n *node, stat *unix.Stat_t) error {
	d, err := parent.enter(name)
	if err != nil {
		return err
	}
	defer d.close()
	if n.stamp != stampOf(stat) {
		if err := n.relist(d, path); err != nil {
			return err
		}
		s.learn(n, stat)
	}
	if err := s.crew.each(n.children, func(child *node) error { return s.entry(d, path, child) }); err != nil {
		return err
	}
	n.weight = 0
	for i := range n.children {
		n.weight += 1 + n.children[i].weight
		if n.children[i].mode == vanished {
			n.stamp.doubt()
		}
	}
	b := buffers.Get().(*buffer)
	defer buffers.Put(b)
	listing := n.appendListing(b[:0])
	if n.id = sha256.Sum256(listing); s.keep {
		return s.store.put(n.id, listing)
	}
	return nil
}

// relist keeps what is known of the entries that are still there.
func (n *node) relist(d dir, path string) error {
	names, err := d.names()
	if err != nil {
		return err
	}
	children := make([]node, 0, len(names))
	for _, name := range names {
		if path != "" && path != ".git" || !slices.Contains(Hidden, join(path, name)) {
			children = append(children, node{name: name})
		}
	}
	for known, child := range paired(n.children, children) {
		if known != nil && child != nil {
			*child = *known
		}
	}
	n.children = children
	return nil
}
