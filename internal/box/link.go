package box

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/ident"
)

const (
	connectTimeout = 30 * time.Second
	// maxCallsFromBox bounds the streams that one box can have open at the gateway.
	maxCallsFromBox = wire.MaxEgress + 256
)

var errProcessesGone = errors.New("the box's processes have ended")

// A link is one session with a box's daemon.
type link struct {
	session      wire.Session
	capabilities []wire.Capability
	life         context.Context
	end          context.CancelFunc
	spare        atomic.Pointer[os.File]
	told         *Record           // whose services the daemon has; guarded by Box.supervising
	toldSecrets  map[string]string // likewise
}

func (l *link) lost() bool { return l == nil || l.life.Err() != nil }

func (l *link) can(capability wire.Capability) bool {
	return slices.Contains(l.capabilities, capability)
}

func (l *link) close() {
	if l != nil {
		l.end()
		l.session.Close()
		l.spare.Swap(nil).Close() // it would keep the box's network namespace alive
	}
}

// Greet serves a session that a boxd opened, until it ends.
func (f *Fleet) Greet(session wire.Session) {
	defer session.Close()
	var b *Box
	greeting, err := wire.AwaitHello(session, func(g wire.Greeting) error {
		found, ok := f.boxes.Load(g.Box)
		if !ok || !ident.SameKey(g.Secret, found.(*Box).record.Load().Secret) {
			return wire.Refused.Errorf("no box has this id and secret")
		}
		b = found.(*Box)
		return nil
	})
	if err != nil {
		f.log.Warn("a boxd was turned away", "error", err)
		return
	}
	l := &link{session: session, capabilities: greeting.Capabilities}
	l.life, l.end = context.WithCancel(context.Background())
	defer l.close()
	b.checksSpawns.Store(new(l.can(wire.CanCheckSpawns)))
	for offered := false; !offered; {
		select {
		case b.greeted <- l:
			offered = true
		case older := <-b.greeted:
			older.close()
		}
	}
	_ = b.gatesOf(l).Serve(session, maxCallsFromBox) // boxd dials again, or its instance ends
}

// connect waits until the box has a link. The caller holds b.power.
func (b *Box) connect() error {
	if !b.link.lost() {
		return nil
	}
	for timeout := time.After(connectTimeout); b.link.lost(); {
		select {
		case b.link = <-b.greeted:
		case <-b.instance.Exited():
			cause := b.instance.Err()
			b.disconnect()
			return fmt.Errorf("%w: %w", errProcessesGone, cause)
		case <-timeout:
			return fmt.Errorf("boxd did not connect within %v", connectTimeout)
		}
	}
	return nil
}

// disconnect forgets the box's instance and its links. The caller holds b.power.
func (b *Box) disconnect() {
	b.live.Store(nil)
	b.link.close()
	select {
	case waiting := <-b.greeted:
		waiting.close()
	default:
	}
	b.instance, b.link = nil, nil
}
