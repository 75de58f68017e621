package edge

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// smallBuffer is what a tunnel holds for a connection that does its own buffering, as TLS does.
const smallBuffer = 4 << 10

// sendFunc makes a function an [io.Writer].
type sendFunc func([]byte) error

func (send sendFunc) Write(p []byte) (int, error) { return len(p), send(p) }

// forward gives send all that arrives on conn, until either fails. While a plain
// socket is quiet it holds no buffer, and it is not read just to find it empty.
func forward(conn net.Conn, send sendFunc) {
	socket, plain := conn.(*net.TCPConn)
	if !plain {
		_, _ = io.CopyBuffer(send, struct{ io.Reader }{conn}, make([]byte, smallBuffer))
		return
	}
	raw, _ := socket.SyscallConn() // fails only for a nil connection
	// With TCP_INQ each read says whether another has anything to find, an end of file included.
	_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_INQ, 1) })
	control := make([]byte, unix.CmsgSpace(4))
	_ = raw.Read(func(fd uintptr) (done bool) {
		buffer := copyBuffers.Get().(*copyBuffer)
		defer copyBuffers.Put(buffer)
		for {
			n, controlLen, _, _, err := unix.Recvmsg(int(fd), buffer[:], control, 0)
			if errors.Is(err, unix.EAGAIN) {
				return false
			}
			if n <= 0 || send(buffer[:n]) != nil {
				return true
			}
			if controlLen > 0 && binary.NativeEndian.Uint32(control[unix.CmsgLen(0):]) == 0 {
				return false
			}
		}
	})
}

// awaitData waits until a socket has bytes to read, and returns how many. It returns none at its end.
func awaitData(raw syscall.RawConn) (ready int, err error) {
	err = raw.Read(func(fd uintptr) (done bool) {
		if ready, _ = unix.IoctlGetInt(int(fd), unix.SIOCINQ); ready > 0 {
			return true
		}
		var one [1]byte
		_, _, err := unix.Recvfrom(int(fd), one[:], unix.MSG_PEEK)
		return !errors.Is(err, unix.EAGAIN)
	})
	return ready, err
}
