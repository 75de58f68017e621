package edge

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/boxgate/boxgate/internal/box"
)

// A pool tells time in ticks, and looks for clients that have left at each.
// That spares every request a timer, a reading of the clock and a watch on its context.
const (
	tick    = 100 * time.Millisecond
	maxIdle = 256
	// idleTicks is under the five seconds after which Node and uvicorn hang up.
	idleTicks = 40
	// freshTicks is under any server's keep-alive time. A request that cannot be
	// sent twice takes no older connection, which the app might be just closing.
	freshTicks = 5
)

// A pool holds a route's connections.
type pool struct {
	route *box.Route

	mu     sync.Mutex  // guards all below, and each connection's idleSince, client and unwatch
	all    []*upstream // with those that were closed since the last tick
	idle   []*upstream // oldest first
	ticks  int
	ticker *time.Timer // set while a connection is idle, or has a client to look after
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

// dial returns a new connection, which is closed if client ends before [pool.giveBack].
func (p *pool) dial(client context.Context, patience time.Duration) (*upstream, error) {
	conn, err := p.route.Box.Dial(client, p.route.Port, patience)
	if err != nil {
		return nil, err
	}
	u := newUpstream(conn, p)
	p.mu.Lock()
	defer p.mu.Unlock()
	u.client, p.all = client, append(p.all, u)
	p.keepTicking()
	return u, nil
}

// take is dial for the connection that was used last, if that is at most maxAge ticks ago.
func (p *pool) take(client context.Context, maxAge int) *upstream {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 || p.ticks-p.idle[last].idleSince > maxAge {
		return nil
	}
	u := p.idle[last]
	p.idle[last], p.idle, u.client = nil, p.idle[:last], client
	return u
}

// giveBack keeps a connection that is in step, and closes any other.
func (p *pool) giveBack(u *upstream, inStep bool) {
	p.mu.Lock()
	if u.unwatch != nil {
		inStep = u.unwatch() && inStep
	}
	u.client, u.unwatch, u.idleSince = nil, nil, p.ticks
	keep := inStep && len(p.idle) < maxIdle && p.route.Box.Awake()
	if keep {
		p.idle = append(p.idle, u)
	}
	p.keepTicking()
	p.mu.Unlock()
	if !keep {
		u.close()
	}
}

func (p *pool) keepTicking() {
	if p.ticker == nil {
		p.ticker = time.AfterFunc(tick, p.tick)
	}
}

func (p *pool) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ticks++
	p.closeIdleSince(p.ticks - idleTicks)
	p.all = slices.DeleteFunc(p.all, func(u *upstream) bool { return u.closed.Load() })
	for _, u := range p.all {
		if u.client != nil {
			u.client, u.unwatch = nil, context.AfterFunc(u.client, u.close)
		}
	}
	if len(p.idle) > 0 {
		p.ticker.Reset(tick)
	} else {
		p.ticker = nil
	}
}

// beforeFreeze closes the idle connections, whose app's keep-alive timers would
// fire at the thaw, and those whose requests would wait for it in vain.
func (p *pool) beforeFreeze() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeIdleSince(p.ticks)
	for _, u := range p.all {
		if u.endsAtFreeze.Load() {
			go u.close() // which waits for the request's goroutine
		}
	}
}

func (p *pool) closeIdleSince(ticks int) {
	p.idle = slices.DeleteFunc(p.idle, func(u *upstream) bool {
		if u.idleSince <= ticks {
			u.close()
		}
		return u.idleSince <= ticks
	})
}
