//go:build !linux

package rawsock

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Conn makes its calls in the usual way: only Linux lets a program make them by itself.
type Conn struct {
	net.Conn
	Raw syscall.RawConn
}

// Wrap returns a [*Conn], or as it is a connection that is not a socket itself.
func Wrap(conn net.Conn) net.Conn {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return conn
	}
	raw, _ := socket.SyscallConn() // fails only for a nil connection
	return &Conn{conn, raw}
}

// Silent reports whether a socket has neither bytes to read nor reached its end.
func Silent(fd uintptr) bool {
	_, _, err := unix.Recvfrom(int(fd), make([]byte, 1), unix.MSG_PEEK|unix.MSG_DONTWAIT)
	return err == unix.EAGAIN //nolint:errorlint // it is never wrapped
}
