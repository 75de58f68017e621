package box

import (
	"context"
	"net"
	"os"
	"syscall"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

// A frozen box has no pooled connection, and asking a daemon that has just
// thawed for one would double the time of the request that wakes it. So before a
// freeze the gateway takes an unconnected socket of the box's network, to connect by itself.

// stockSpare is called under b.power.
func (l *link) stockSpare() {
	if l.lost() || !l.can(wire.CanPassSockets) || l.spare.Load() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), surveyTimeout)
	defer cancel()
	if socket, err := wire.FetchSocket(ctx, l.session); err == nil {
		l.spare.Store(socket)
	}
}

// connectSpare returns nil unless there is a spare socket, and the port takes it at once on 127.0.0.1.
func (l *link) connectSpare(port int) net.Conn {
	socket := l.spare.Swap(nil)
	if socket == nil {
		return nil
	}
	defer socket.Close()
	if !connectNow(socket, port) {
		return nil
	}
	conn, _ := net.FileConn(socket)
	return conn
}

func connectNow(socket *os.File, port int) (connected bool) {
	raw, _ := socket.SyscallConn() // fails only for a nil file
	_ = raw.Control(func(fd uintptr) {
		if syscall.SetNonblock(int(fd), true) != nil {
			return
		}
		// On loopback the handshake is over, one way or the other, when the call returns.
		_ = syscall.Connect(int(fd), &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
		_, err := syscall.Getpeername(int(fd))
		connected = err == nil
	})
	return connected
}
