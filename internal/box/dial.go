package box

import (
	"context"
	"net"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	// portPatience covers a server that a command has just started, or that is restarting.
	portPatience = 3 * time.Second
	// startPatience covers a service's command from its start.
	startPatience = 30 * time.Second
)

// ErrAsleep is the answer to a request that needs a frozen box and must not wake it.
var ErrAsleep = problem.Asleep.New("Open the link in a browser to wake it.", "the box is asleep, and this kind of request does not wake it")

// Patience returns how long a request should wait for a port to open.
func (b *Box) Patience(port int) time.Duration { return max(portPatience, b.startLeft(port)) }

// Starting reports whether the command of the service on a port has only just been started.
func (b *Box) Starting(port int) bool { return b.startLeft(port) > 0 }

func (b *Box) startLeft(port int) time.Duration {
	if service, _ := b.record.Load().serviceOn(port); service.Cmd == "" {
		return 0
	}
	return time.Duration(b.servicesAt.Load()) + startPatience - b.fleet.clock.now()
}

// Dial connects to a port on the box's loopback. It does not wake the box.
func (b *Box) Dial(ctx context.Context, port int, patience time.Duration) (net.Conn, error) {
	l, err := b.liveLink()
	if err != nil {
		return nil, err
	}
	if conn := l.connectSpare(port); conn != nil {
		return conn, nil
	}
	return b.connectBy(ctx, l, wire.Dial, wire.DialRequest{Port: port, Patience: patience})
}

func (b *Box) liveLink() (*link, error) {
	l := b.live.Load()
	if l.lost() {
		// A freeze that is about to be called off clears the link for a moment.
		b.power.Lock()
		l = b.live.Load()
		b.power.Unlock()
	}
	if l.lost() {
		return nil, ErrAsleep
	}
	return l, nil
}

func (b *Box) connectBy(ctx context.Context, l *link, dial wire.Op[wire.DialRequest, wire.None], req wire.DialRequest) (net.Conn, error) {
	ctx, cancel := l.bound(ctx, req.Patience+callTimeout)
	defer cancel()
	req.Pass = l.can(wire.CanPassSockets)
	conn, err := wire.Connect(ctx, l.session, dial, req)
	return conn, b.Explain(err)
}
