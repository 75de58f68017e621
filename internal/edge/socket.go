package edge

import (
	"cmp"
	"encoding/binary"
	"io"
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// smallBuffer is what a tunnel holds for a connection that does its own buffering, as TLS does.
const smallBuffer = 4 << 10

// A socket is a TCP connection whose calls bypass the file layer and the
// scheduler. They never block, but on loopback a write runs the receiver's side
// of TCP too, and takes long enough for Go to hand the thread's work to another.
// It takes one reader and one writer at a time.
type socket struct {
	*net.TCPConn
	raw              syscall.RawConn
	reading, writing step
}

// A step is a read or a write in progress. It is kept, with its function, so that a call allocates nothing.
type step struct {
	p   []byte
	n   int
	err error
	try func(fd uintptr) (done bool)
}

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

// asSocket returns any other kind of connection as it is.
func asSocket(conn net.Conn) net.Conn {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return conn
	}
	raw, _ := tcp.SyscallConn() // fails only for a nil connection
	s := &socket{TCPConn: tcp, raw: raw}
	s.reading.try, s.writing.try = s.reading.read, s.writing.write
	return s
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

// silent reports whether a socket has neither bytes to read nor reached its end.
func silent(fd uintptr) bool {
	var one [1]byte
	_, err := transfer(unix.SYS_RECVFROM, fd, one[:], unix.MSG_PEEK)
	return mustWait(err)
}

func (s *socket) Read(p []byte) (int, error)  { return s.reading.run(p, s.raw.Read) }
func (s *socket) Write(p []byte) (int, error) { return s.writing.run(p, s.raw.Write) }

// awaitData waits until there are bytes to read, and returns how many. It returns none at the end.
func (s *socket) awaitData() (ready int, err error) {
	err = s.raw.Read(func(fd uintptr) (done bool) {
		ready, _ = unix.IoctlGetInt(int(fd), unix.SIOCINQ)
		return ready > 0 || !silent(fd)
	})
	return ready, err
}

func closeWrite(conn net.Conn) {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite() // the peer may have gone already
	}
}

// reset closes the TCP connection under conn with an error for the peer.
func reset(conn net.Conn) {
	if wrapper, ok := conn.(interface{ NetConn() net.Conn }); ok {
		reset(wrapper.NetConn())
	} else if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	conn.Close()
}

// sendFunc makes a function an [io.Writer].
type sendFunc func([]byte) error

func (send sendFunc) Write(p []byte) (int, error) { return len(p), send(p) }

// forward gives send all that arrives on conn, until either fails. While a
// socket is quiet it holds no buffer, and it is not read just to find it empty.
func forward(conn net.Conn, send sendFunc) {
	s, ok := conn.(*socket)
	if !ok {
		_, _ = io.CopyBuffer(send, struct{ io.Reader }{conn}, make([]byte, smallBuffer))
		return
	}
	// With TCP_INQ each read says whether another has anything to find, an end of file included.
	_ = s.raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_INQ, 1) })
	control := make([]byte, unix.CmsgSpace(4))
	_ = s.raw.Read(func(fd uintptr) (done bool) {
		buffer := copyBuffers.Get().(*copyBuffer)
		defer copyBuffers.Put(buffer)
		for {
			message := unix.Msghdr{Iov: &unix.Iovec{Base: &buffer[0], Len: bufferSize}, Iovlen: 1, Control: &control[0]}
			message.SetControllen(len(control))
			n, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, fd, uintptr(unsafe.Pointer(&message)), unix.MSG_DONTWAIT)
			if errno != 0 || n == 0 || send(buffer[:n]) != nil {
				return errno != unix.EAGAIN
			}
			if message.Controllen > 0 && binary.NativeEndian.Uint32(control[unix.CmsgLen(0):]) == 0 {
				return false
			}
		}
	})
}
