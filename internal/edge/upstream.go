package edge

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"syscall"
)

// An upstream is a connection to an app. It ends with its route.
type upstream struct {
	net.Conn
	raw    syscall.RawConn // nil unless the connection is a socket of this machine
	pool   *pool
	detach func() bool // from the route
	closed atomic.Bool

	idleSince int
	client    context.Context // of the request that has it, until the next tick
	unwatch   func() bool     // after that tick, stops the client's leaving from closing it
}

func newUpstream(conn net.Conn, p *pool) *upstream {
	u := &upstream{Conn: conn, pool: p}
	u.detach = context.AfterFunc(p.route.Life(), func() { conn.Close() })
	if socket, ok := conn.(syscall.Conn); ok {
		u.raw, _ = socket.SyscallConn() // fails only for a nil connection
	}
	return u
}

func (u *upstream) close() {
	u.closed.Store(true)
	u.detach()
	u.Close()
}

var errOutOfStep = errors.New("the app hung up, or spoke, before it was asked")

// ask calls send if the app has been silent so far, and then waits until it
// answers. One read thus serves twice: it finds a stale connection, and it is
// the empty read that must come before a wait.
func (u *upstream) ask(send func() error) error {
	if u.raw == nil {
		return send()
	}
	var sent bool
	var sendErr error
	err := u.raw.Read(func(fd uintptr) (done bool) {
		if sent {
			return true
		}
		var one [1]byte
		if _, err := syscall.Read(int(fd), one[:]); !errors.Is(err, syscall.EAGAIN) {
			sendErr = errOutOfStep
			return true
		}
		sent, sendErr = true, send()
		return sendErr != nil
	})
	return errors.Join(err, sendErr)
}
