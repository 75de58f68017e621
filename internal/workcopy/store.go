package workcopy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A store holds each object once, in a flat directory of files that never change.
// Small objects share packs, since making a file costs more than filling it. Large ones are loose.
type store struct {
	dir
	scratch  scratch
	hasty    bool // nothing waits for the disk
	noClones atomic.Bool
	packs    []*pack // largest first

	mu    sync.Mutex        // guards loose and fresh
	loose map[digest]string // the files' names
	fresh packWriter
}

func openStore(path string, scratch scratch) (*store, error) {
	d, err := openDir(path)
	if err != nil {
		return nil, err
	}
	s := &store{dir: d, scratch: scratch, loose: map[digest]string{}}
	names, err := d.names()
	for _, name := range names {
		var id digest
		if stem, _, _ := strings.Cut(name, "."); id.UnmarshalText([]byte(stem)) == nil {
			s.loose[id] = name
		} else if strings.HasSuffix(name, packSuffix) {
			err = cmp.Or(err, s.openPack(name))
		}
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *store) close() {
	for _, p := range s.packs {
		p.release()
	}
	if s.fresh.file != nil {
		s.fresh.file.Close()
	}
	s.dir.close()
}

func (s *store) damaged(what any) error {
	return fmt.Errorf("%v in %s is missing or damaged; the workspace's files can be the source of a new one", what, s.path)
}

// packed returns an object as a pack has it.
func (s *store) packed(id digest) ([]byte, bool) {
	for _, p := range s.packs {
		if data, found := p.find(id); found {
			return data, true
		}
	}
	return nil, false
}

func (s *store) has(id digest) bool {
	if _, found := s.packed(id); found {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, found := s.fresh.places[id]
	return found || s.loose[id] != ""
}

// put adds an object, which can be read after the next flush. It spoils data.
func (s *store) put(id digest, data []byte) error {
	if s.has(id) {
		return nil
	}
	scramble(data)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fresh.add(s.scratch, id, data)
}

// take returns the digest of a file or a link, and stores it if it is to be kept.
func (s *store) take(d dir, n *node, keep bool) (digest, error) {
	small := func(data []byte, err error) (digest, error) {
		id := sha256.Sum256(data)
		if err != nil || !keep {
			return id, err
		}
		return id, s.put(id, data)
	}
	if n.isLink() {
		return small(d.readlink(n.name))
	}
	fd, err := d.open(n.name, unix.O_RDONLY, 0)
	if err != nil {
		return digest{}, err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return digest{}, d.failed("read", n.name, cmp.Or(err, errChanged))
	}
	if keep && stat.Size >= minCloned && !s.noClones.Load() {
		if id, err := s.takeClone(fd); err != nil || id != (digest{}) {
			return id, err
		}
	}
	if stat.Size > maxPacked {
		id, err := s.takeLarge(fd, stat.Size, keep, n.stamp.size == stat.Size)
		return id, d.failed("copy", n.name, err)
	}
	b := buffers.Get().(*buffer)
	defer buffers.Put(b)
	data, err := readFull(fd, b[:stat.Size])
	return small(data, d.failed("read", n.name, err))
}

// get returns a checked object, in room if it fits there.
func (s *store) get(id digest, room []byte) (data []byte, err error) {
	if stored, found := s.packed(id); found {
		data = unscrambled(room, stored)
	} else if name := s.loose[id]; name != "" {
		if data, err = os.ReadFile(s.join(name)); err != nil {
			return nil, err
		}
		if !isClone(name) {
			scramble(data)
		}
	} else {
		return nil, s.damaged(id)
	}
	if !s.hasty && sha256.Sum256(data) != id { // a hasty store has only just hashed it
		return nil, s.damaged(id)
	}
	return data, nil
}

// list returns the entries of a directory in a snapshot, and none for anything else.
func (s *store) list(n *node) ([]node, error) {
	if !n.isDir() {
		return nil, nil
	}
	listing, err := s.get(n.id, nil)
	children, ok := parseListing(listing)
	if !ok {
		return nil, s.damaged(n.id)
	}
	return children, err
}

// load fills in all that is below a node of a snapshot.
func (s *store) load(n *node) (err error) {
	n.children, err = s.list(n)
	for i := 0; i < len(n.children) && err == nil; i++ {
		err = s.load(&n.children[i])
		n.weight += 1 + n.children[i].weight
	}
	return err
}

func topOf(snapshot digest) *node { return &node{mode: unix.S_IFDIR | 0o700, id: snapshot} }

// install closes a file from scratch, and gives it a name in the store.
func (s *store) install(f *os.File, name string) error {
	var err error
	if !s.hasty {
		err = unix.Fsync(int(f.Fd())) // on macOS, the slow Sync of replace then does for all
	}
	if err := cmp.Or(err, f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), s.join(name))
}

// replace writes a file that may name the objects, so that it lasts only if they do.
func (s *store) replace(name string, content []byte) error {
	f, err := s.scratch.newFile()
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err = f.Write(content); err == nil && !s.hasty {
		err = cmp.Or(s.sync(), f.Sync())
	}
	if err != nil {
		return err
	}
	return cmp.Or(os.Rename(f.Name(), s.join(name)), s.sync())
}

// sync makes the files' names last.
func (s *store) sync() error {
	if s.hasty {
		return nil
	}
	return s.failed("sync", "", unix.Fsync(s.fd))
}

// scramble swaps the halves of each byte, which is its own undoing and leaves holes as they are.
// It keeps grep -r from finding a project's text in the store, and so sed -i from rewriting it there.
func scramble(data []byte) {
	const low = 0x0f0f0f0f0f0f0f0f
	for ; len(data) >= 8; data = data[8:] {
		word := le.Uint64(data)
		le.PutUint64(data, word&low<<4|word>>4&low)
	}
	for i, b := range data {
		data[i] = b<<4 | b>>4
	}
}

func unscrambled(room, stored []byte) []byte {
	room = append(room[:0], stored...)
	scramble(room)
	return room
}
