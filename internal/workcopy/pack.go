package workcopy

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"maps"
	"os"
	"slices"
	"sort"

	"golang.org/x/sys/unix"
)

// A pack has scrambled objects end to end, a table of them in order of digest, and their number.
const (
	packSuffix = ".pack"
	packRow    = 48 // digest, offset, size
	maxPacked  = 1 << 20
)

type pack struct {
	name           string
	objects, table []byte
	release        func()
}

func mapFile(path string) (data []byte, release func(), _ error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return nil, func() {}, err
	}
	data, err = unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	return data, func() { _ = unix.Munmap(data) }, os.NewSyscallError("mmap", err) // it was mapped, so it can be unmapped
}

// openPack passes over one that is cut short, so that only what needs its objects fails.
func (s *store) openPack(name string) error {
	data, release, err := mapFile(s.join(name))
	if err != nil {
		return err
	}
	end := len(data) - 8
	if end < 0 || le.Uint64(data[end:]) > uint64(end/packRow) {
		release()
		return nil
	}
	start := end - int(le.Uint64(data[end:]))*packRow
	s.packs = append(s.packs, &pack{name, data[:start], data[start:end], release})
	slices.SortFunc(s.packs, func(a, b *pack) int { return len(b.table) - len(a.table) })
	return nil
}

func (p *pack) count() int { return len(p.table) / packRow }

func (p *pack) id(i int) []byte { return p.table[i*packRow:][:len(digest{})] }

func (p *pack) object(i int) ([]byte, bool) {
	row, all := p.table[i*packRow:], uint64(len(p.objects))
	offset, size := le.Uint64(row[32:]), le.Uint64(row[40:])
	if offset > all || size > all-offset {
		return nil, false
	}
	return p.objects[offset : offset+size], true
}

func (p *pack) find(id digest) ([]byte, bool) {
	if i, found := sort.Find(p.count(), func(i int) int { return bytes.Compare(id[:], p.id(i)) }); found {
		return p.object(i)
	}
	return nil, false
}

// A packWriter gathers objects for a new pack. Its zero value is ready.
type packWriter struct {
	file   *os.File
	out    *bufio.Writer
	size   uint64
	places map[digest]place
}

type place struct{ offset, size uint64 }

func (w *packWriter) add(scratch scratch, id digest, scrambled []byte) (err error) {
	if w.file == nil {
		if w.file, err = scratch.newFile(); err != nil {
			return err
		}
		w.out, w.places = bufio.NewWriterSize(w.file, 256<<10), map[digest]place{}
	}
	if _, added := w.places[id]; !added {
		w.places[id] = place{w.size, uint64(len(scrambled))}
		w.size += uint64(len(scrambled))
		_, err = w.out.Write(scrambled)
	}
	return err
}

// flush makes a pack of the objects that have been put.
func (s *store) flush() error {
	w := s.fresh
	if w.file == nil {
		return nil
	}
	table := make([]byte, 0, len(w.places)*packRow+8)
	for _, id := range slices.SortedFunc(maps.Keys(w.places), func(a, b digest) int { return bytes.Compare(a[:], b[:]) }) {
		table = le.AppendUint64(le.AppendUint64(append(table, id[:]...), w.places[id].offset), w.places[id].size)
	}
	_, err := w.out.Write(le.AppendUint64(table, uint64(len(w.places))))
	if err := cmp.Or(err, w.out.Flush()); err != nil {
		return err
	}
	name := rand.Text() + packSuffix
	s.fresh = packWriter{}
	if err := s.install(w.file, name); err != nil {
		return err
	}
	return s.openPack(name)
}
