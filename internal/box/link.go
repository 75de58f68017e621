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
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	connectTimeout = 30 * time.Second
	callTimeout    = 30 * time.Second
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
	told         *Record // whose services the daemon has; guarded by Box.supervising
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

// bound limits a call to the link's life and to a time.
func (l *link) bound(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	detach := context.AfterFunc(l.life, cancel)
	return ctx, func() { detach(); cancel() }
}

func call[In, Out any](ctx context.Context, l *link, op wire.Op[In, Out], in In) (Out, error) {
	ctx, cancel := l.bound(ctx, callTimeout)
	defer cancel()
	return op.Call(ctx, l.session, in)
}

// explain turns a failed call into what its caller should be told.
func (b *Box) explain(err error) error {
	if err == nil || problem.Shown(err) {
		return err
	}
	refusal, refused := errors.AsType[*wire.Error](err)
	if !refused {
		if stopped := b.CheckNotStopped(); stopped != nil {
			return stopped
		}
		b.log.Debug("a call into the box broke off", "error", err)
		return problem.BoxFailed.New("It may have taken effect. Look before you try again.", "the connection to box %s broke off", b.ID())
	}
	code, hint := problem.BoxFailed, "Try again, or start a new box."
	switch refusal.Kind {
	case wire.Invalid:
		code, hint = problem.Invalid, "A relative path is under /work. A box can write to /work, /tmp and its home."
	case wire.NotFound:
		code, hint = problem.NotFound, "Check the spelling."
	case wire.Refused:
		code, hint = problem.NotListening, "Start the server in the box, and check its port."
	case wire.Failing:
		code, hint = problem.ServiceFailing, "GET /v1/boxes/"+b.ID()+"/exec/service-<name> has its output."
	case wire.Exhausted:
		code, hint = problem.BoxBusy, "Wait for its processes to end, free some space, or start a new box."
	case wire.Unsupported, wire.Failed:
	}
	return code.New(hint, "%.5000s", refusal.Message)
}
