package boxd

import (
	"errors"
	"os"
	"sync"
	"syscall"
)

const (
	readSize = 32 << 10
	// maxPipeSize is the most that an unprivileged process can make a pipe hold.
	maxPipeSize = 1 << 20
)

// Buffers are borrowed only while there is something to read, so a quiet
// process costs no memory.
var readBuffers = sync.Pool{New: func() any { return new([readSize]byte) }}

// A capture drains a pipe into a log for as long as anything can write to it.
type capture struct {
	pipe syscall.RawConn
	mu   sync.Mutex // keeps what is read from the pipe in order
	log  outputLog
}

func emptyCapture() *capture { return &capture{log: outputLog{capacity: logCapacity}} }

// newCapture also returns the pipe's end for a process to write to.
func newCapture() (*capture, *os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	w.Fd() // makes this end blocking, as programs expect of their output
	c := emptyCapture()
	c.pipe, _ = r.SyscallConn() // fails only for a nil file
	go func() {
		defer r.Close()
		for ended := false; !ended; {
			err := c.pipe.Read(func(fd uintptr) (ready bool) {
				n, err := c.readOnce(fd)
				ended = n == 0
				return !errors.Is(err, syscall.EAGAIN)
			})
			ended = ended || err != nil
		}
	}()
	return c, w, nil
}

// catchUp logs what the pipe holds now, and does not wait for more.
func (c *capture) catchUp() {
	_ = c.pipe.Control(func(fd uintptr) { // an error means that the pipe was read to its end
		for left := maxPipeSize; left > 0; {
			n, _ := c.readOnce(fd)
			if n <= 0 {
				return
			}
			left -= n
		}
	})
}

func (c *capture) readOnce(fd uintptr) (int, error) {
	buffer := readBuffers.Get().(*[readSize]byte)
	defer readBuffers.Put(buffer)
	c.mu.Lock()
	defer c.mu.Unlock()
	n, err := syscall.Read(int(fd), buffer[:])
	if n > 0 {
		c.log.Append(buffer[:n])
	}
	return n, err
}
