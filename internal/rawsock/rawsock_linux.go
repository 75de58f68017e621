package rawsock

import (
	"cmp"
	"io"
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Conn is a socket whose calls bypass the file layer and the scheduler. It
// takes one reader and one writer at a time.
type Conn struct {
	net.Conn
	Raw              syscall.RawConn
	reading, writing step
}

// A step is a read or a write in progress. It is kept, with its function, so that a call allocates nothing.
type step struct {
	p   []byte
	n   int
	err error
	try func(fd uintptr) (done bool)
}

// Wrap returns a [*Conn], or as it is a connection that is not a socket itself.
func Wrap(conn net.Conn) net.Conn {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return conn
	}
	raw, _ := socket.SyscallConn() // fails only for a nil connection
	c := &Conn{Conn: conn, Raw: raw}
	c.reading.try, c.writing.try = c.reading.read, c.writing.write
	return c
}

func (c *Conn) Read(p []byte) (int, error)  { return c.reading.run(p, c.Raw.Read) }
func (c *Conn) Write(p []byte) (int, error) { return c.writing.run(p, c.Raw.Write) }

func (s *step) run(p []byte, await func(func(uintptr) bool) error) (int, error) {
	s.p, s.n, s.err = p, 0, nil
	err := await(s.try)
	s.p = nil
	return s.n, cmp.Or(err, s.err)
}

func (s *step) read(fd uintptr) (done bool) {
	if s.n, s.err = transfer(unix.SYS_RECVFROM, fd, s.p, 0); s.err == nil && s.n == 0 && len(s.p) > 0 {
		s.err = io.EOF
	}
	return !mustWait(s.err)
}

func (s *step) write(fd uintptr) (done bool) {
	for s.err = nil; s.n < len(s.p) && s.err == nil; {
		var sent int
		sent, s.err = transfer(unix.SYS_SENDTO, fd, s.p[s.n:], unix.MSG_NOSIGNAL)
		s.n += sent
	}
	return !mustWait(s.err)
}

// transfer is sendto or recvfrom. Its error is nil or a [syscall.Errno].
func transfer(call, fd uintptr, p []byte, flags uintptr) (int, error) {
	n, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags|unix.MSG_DONTWAIT, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

func mustWait(err error) bool { return err == unix.EAGAIN } //nolint:errorlint // see transfer

// Silent reports whether a socket has neither bytes to read nor reached its end.
func Silent(fd uintptr) bool {
	var one [1]byte
	_, err := transfer(unix.SYS_RECVFROM, fd, one[:], unix.MSG_PEEK)
	return mustWait(err)
}
