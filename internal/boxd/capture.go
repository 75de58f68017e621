package boxd

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/boxgate/boxgate/internal/mask"
)

const (
	readSize = 32 << 10
	// maxPipeSize is the most that an unprivileged process can make a pipe hold.
	maxPipeSize = 1 << 20
)

// Buffers are borrowed only while there is something to read, so a quiet
// process costs no memory.
var readBuffers = sync.Pool{New: func() any { return new([readSize]byte) }}

// A capture drains a file into a log, less the secrets, for as long as anything can write to it.
type capture struct {
	source  syscall.RawConn // nil if there is none
	masks   *atomic.Pointer[mask.Set]
	leeway  int
	changed *notifier

	mu     sync.Mutex // keeps what is read in order; guards masked
	masked mask.Stream
	log    outputLog
}

func newCapture(masks *atomic.Pointer[mask.Set], changed *notifier) *capture {
	return &capture{masks: masks, changed: changed, log: outputLog{capacity: logCapacity}}
}

// pipe returns a file for a process to write to.
func (c *capture) pipe() (*os.File, error) {
	r, w, err := os.Pipe()
	if err == nil {
		c.drain(r)
	}
	return w, err
}

// drain closes f at its end, which a terminal reports as an error.
func (c *capture) drain(f *os.File) {
	c.source, _ = f.SyscallConn() // fails only for a nil file
	go func() {
		defer f.Close()
		defer c.append(nil, mask.All)
		for ended := false; !ended; {
			err := c.source.Read(func(fd uintptr) (ready bool) {
				n, err := c.readOnce(fd)
				ready = !errors.Is(err, syscall.EAGAIN)
				ended = ready && n <= 0 && !errors.Is(err, syscall.EINTR)
				return ready
			})
			ended = ended || err != nil
		}
	}()
}

// catchUp logs what the file holds now, and does not wait for more.
func (c *capture) catchUp() {
	if c.source == nil {
		return
	}
	leeway := mask.All
	_ = c.source.Control(func(fd uintptr) { // an error means that it was read to its end
		var err error
		for left, n := maxPipeSize, 1; left > 0 && n > 0; left -= n {
			n, err = c.readOnce(fd)
		}
		if errors.Is(err, syscall.EAGAIN) { // a child may yet write the rest of a secret
			leeway = mask.Echo
		}
	})
	c.append(nil, leeway)
}

func (c *capture) readOnce(fd uintptr) (int, error) {
	buffer := readBuffers.Get().(*[readSize]byte)
	defer readBuffers.Put(buffer)
	c.mu.Lock()
	defer c.mu.Unlock()
	n, err := syscall.Read(int(fd), buffer[:])
	if n > 0 {
		c.appendLocked(buffer[:n], c.leeway)
	}
	return n, err
}

func (c *capture) append(piece []byte, leeway int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.appendLocked(piece, leeway)
}

func (c *capture) appendLocked(piece []byte, leeway int) {
	c.log.Append(c.masked.Next(c.masks.Load(), piece, leeway))
	c.changed.notify()
}
