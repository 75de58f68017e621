package edge

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/boxgate/boxgate/internal/box"
)

const (
	maxIdle = 256
	// idleLife is under the five seconds after which Node and uvicorn hang up.
	idleLife = 4 * time.Second
	// freshFor is under any server's keep-alive time. A request that cannot be
	// sent twice takes no older connection, which the app might be just closing.
	freshFor = 500 * time.Millisecond
)

// A pool holds a route's idle connections.
type pool struct {
	route *box.Route

	mu     sync.Mutex  // guards idle and reaper
	idle   []*upstream // oldest first
	reaper *time.Timer // set while any are idle
}

// An upstream is a connection to an app. It ends with its route.
type upstream struct {
	net.Conn
	pool      *pool
	hangUp    func()
	detach    func() bool
	idleSince time.Time

	raw   syscall.RawConn // nil unless the connection is a socket of this machine
	peek  func(fd uintptr)
	quiet bool // what peek saw
}

func (e *Edge) poolOf(route *box.Route) *pool {
	if p, ok := e.pools.Load(route); ok {
		return p.(*pool)
	}
	p, loaded := e.pools.LoadOrStore(route, &pool{route: route})
	if !loaded {
		context.AfterFunc(route.Life(), func() { e.pools.Delete(route) })
	}
	return p.(*pool)
}

func (p *pool) dial(ctx context.Context, patience time.Duration) (*upstream, error) {
	conn, err := p.route.Box.Dial(ctx, p.route.Port, patience)
	if err != nil {
		return nil, err
	}
	u := &upstream{Conn: conn, pool: p, hangUp: func() { conn.Close() }}
	u.detach = context.AfterFunc(p.route.Life(), u.hangUp)
	if socket, ok := conn.(syscall.Conn); ok {
		u.raw, _ = socket.SyscallConn()
		u.peek = func(fd uintptr) {
			var one [1]byte
			_, err := syscall.Read(int(fd), one[:])
			u.quiet = errors.Is(err, syscall.EAGAIN)
		}
	}
	return u, nil
}

// take returns the connection that was used last, if it is sound and has been idle for at most maxAge.
func (p *pool) take(maxAge time.Duration) *upstream {
	for {
		p.mu.Lock()
		last := len(p.idle) - 1
		if last < 0 || maxAge < idleLife && time.Since(p.idle[last].idleSince) > maxAge {
			p.mu.Unlock()
			return nil
		}
		u := p.idle[last]
		p.idle[last], p.idle = nil, p.idle[:last]
		p.mu.Unlock()
		// An idle app has nothing to say. Anything at all means that it has hung up, or is out of step.
		if u.raw == nil || u.raw.Control(u.peek) == nil && u.quiet {
			return u
		}
		u.close()
	}
}

func (p *pool) put(u *upstream) {
	u.idleSince = time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) >= maxIdle || !p.route.Box.Awake() {
		u.close()
		return
	}
	p.idle = append(p.idle, u)
	if p.reaper == nil {
		p.reaper = time.AfterFunc(idleLife, func() { p.dropIdle(idleLife) })
	}
}

// dropIdle closes the connections that have been idle for at least age.
func (p *pool) dropIdle(age time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = slices.DeleteFunc(p.idle, func(u *upstream) bool {
		old := time.Since(u.idleSince) >= age
		if old {
			u.close()
		}
		return old
	})
	if len(p.idle) > 0 {
		p.reaper.Reset(idleLife - time.Since(p.idle[0].idleSince))
	} else if p.reaper != nil {
		p.reaper.Stop()
		p.reaper = nil
	}
}

func (u *upstream) close() {
	u.detach()
	u.hangUp()
}
