package edge

import (
	"encoding/binary"
	"io"
	"net"
	"unsafe"

	"github.com/boxgate/boxgate/internal/rawsock"

	"golang.org/x/sys/unix"
)

// smallBuffer is what a tunnel holds for a connection that does its own buffering, as TLS does.
const smallBuffer = 4 << 10

// A socket is a TCP connection whose reads and writes are raw.
type socket struct {
	*rawsock.Conn
	tcp *net.TCPConn
}

// asSocket returns any other kind of connection as it is.
func asSocket(conn net.Conn) net.Conn {
	if tcp, ok := conn.(*net.TCPConn); ok {
		return &socket{rawsock.Wrap(tcp).(*rawsock.Conn), tcp}
	}
	return conn
}

func (s *socket) CloseWrite() error { return s.tcp.CloseWrite() }

// awaitData waits until there are bytes to read, and returns how many. It returns none at the end.
func (s *socket) awaitData() (ready int, err error) {
	err = s.Raw.Read(func(fd uintptr) (done bool) {
		ready, _ = unix.IoctlGetInt(int(fd), unix.SIOCINQ)
		return ready > 0 || !rawsock.Silent(fd)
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
	_ = s.Raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_INQ, 1) })
	control := make([]byte, unix.CmsgSpace(4))
	_ = s.Raw.Read(func(fd uintptr) (done bool) {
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
