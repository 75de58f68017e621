package boxd

import (
	"io"
	"os"
	"sync"
)

const (
	logCapacity = 64 << 20
	// inlineSize is how much of a log's start stays in memory. Most commands never need a file.
	inlineSize = 8 << 10
)

// An outputLog holds one output stream of a process, to be read by offset. It
// keeps up to capacity bytes: the first sixteenth, and then the latest.
type outputLog struct {
	capacity int64

	mu        sync.Mutex // guards all below
	size      int64
	inline    []byte
	file      *os.File // unlinked, so that it goes when boxd does
	lostTo    int64    // the end of the last bytes that could not be stored
	discarded bool
}

// Size is how many bytes were ever appended.
func (l *outputLog) Size() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.size
}

// Append never fails: on a full disk the process must go on, and loses output.
func (l *outputLog) Append(p []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.size < inlineSize {
		n := min(len(p), inlineSize-int(l.size))
		l.inline = append(l.inline, p[:n]...)
		l.size += int64(n)
		p = p[n:]
	}
	for len(p) > 0 {
		position, room := l.place(l.size)
		n := min(int64(len(p)), room)
		l.size += n
		if l.discarded || l.store(p[:n], position) != nil {
			l.lostTo = l.size
		}
		p = p[n:]
	}
}

func (l *outputLog) store(p []byte, position int64) (err error) {
	if l.file == nil {
		if l.file, err = os.CreateTemp("", ".boxd-output-"); err != nil {
			return err
		}
		_ = os.Remove(l.file.Name())
	}
	_, err = l.file.WriteAt(p, position)
	return err
}

func (l *outputLog) head() int64 { return l.capacity / 16 }

// place returns where the file holds an offset, and how many bytes follow it
// there before the ring wraps.
func (l *outputLog) place(offset int64) (position, room int64) {
	position = offset
	if offset >= l.capacity {
		position = l.head() + (offset-l.head())%(l.capacity-l.head())
	}
	return position, l.capacity - position
}

// KeptFrom returns the first offset from this one on that can still be read, or the end.
func (l *outputLog) KeptFrom(offset int64) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if offset >= int64(len(l.inline)) {
		offset = max(offset, l.lostTo)
	}
	if offset >= l.head() {
		offset = max(offset, l.oldest())
	}
	return min(offset, l.size)
}

// oldest is where the latest bytes start.
func (l *outputLog) oldest() int64 { return l.size - (l.capacity - l.head()) }

// Range reads up to length bytes from offset. It ends early at bytes that are
// not kept, or not yet written.
func (l *outputLog) Range(offset, length int64) io.Reader {
	return io.LimitReader(&logReader{l, max(offset, 0)}, length)
}

type logReader struct {
	*outputLog
	offset int64
}

func (r *logReader) Read(p []byte) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer func() { r.offset += int64(n) }()
	if r.offset < int64(len(r.inline)) {
		return copy(p, r.inline[r.offset:]), nil
	}
	position, room := r.place(r.offset)
	room = min(room, r.size-r.offset)
	switch {
	case room <= 0, r.offset < r.lostTo:
		return 0, io.EOF
	case r.offset < r.head():
		room = min(room, r.head()-r.offset)
	case r.offset < r.oldest():
		return 0, io.EOF
	}
	return r.file.ReadAt(p[:min(int64(len(p)), room)], position)
}

// Discard frees the log's disk space. A process may still be appending to it.
func (l *outputLog) Discard() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.discarded, l.lostTo = true, l.size
	if l.file != nil {
		l.file.Close()
	}
}
