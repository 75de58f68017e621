package edge

import (
	"context"
	"errors"
	"net"
	"sync/atomic"

	"github.com/boxgate/boxgate/internal/rawsock"
)

// An upstream is a connection to an app. It ends with its route.
type upstream struct {
	net.Conn
	socket       *socket // the same, unless boxd relays it
	pool         *pool
	detach       func() bool // from the route
	closed       atomic.Bool
	endsAtFreeze atomic.Bool

	idleSince int
	client    context.Context // of the request that has it, until the next tick
	unwatch   func() bool     // after that tick, stops the client's leaving from closing it
}

func newUpstream(conn net.Conn, p *pool) *upstream {
	u := &upstream{Conn: asSocket(conn), pool: p}
	u.socket, _ = u.Conn.(*socket)
	u.detach = context.AfterFunc(p.route.Life(), func() { conn.Close() })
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
	if u.socket == nil {
		return send()
	}
	var sent bool
	var sendErr error
	err := u.socket.Raw.Read(func(fd uintptr) (done bool) {
		if sent {
			return true
		}
		if !rawsock.Silent(fd) {
			sendErr = errOutOfStep
			return true
		}
		sent, sendErr = true, send()
		return sendErr != nil
	})
	return errors.Join(err, sendErr)
}
