package edge

import (
	"encoding/binary"
	"net"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/boxgate/boxgate/internal/rawsock"
)

// awaitData waits until there are bytes to read, and returns how many. It returns none at the end.
func (s *socket) awaitData() (ready int, err error) {
	err = s.Raw.Read(func(fd uintptr) (done bool) {
		ready, _ = unix.IoctlGetInt(int(fd), unix.SIOCINQ)
		return ready > 0 || !rawsock.Silent(fd)
	})
	return ready, err
}

// forward gives send all that arrives on conn, until either fails. While a
// socket is quiet it holds no buffer, and it is not read just to find it empty.
func forward(conn net.Conn, send sendFunc) {
	s, ok := conn.(*socket)
	if !ok {
		forwardBuffered(conn, send)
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
