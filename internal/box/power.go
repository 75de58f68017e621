package box

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	wakeAttempts = 5
	// freezeGrace lets a request that was just answered give up its lease.
	freezeGrace = 200 * time.Millisecond
)

// wake returns the link of the box once it is awake. Simultaneous callers share one attempt.
func (b *Box) wake() (*link, error) {
	for range wakeAttempts {
		_, err, _ := b.flights.Do("wake", func() (any, error) {
			b.power.Lock()
			defer b.power.Unlock()
			return nil, b.powerUp()
		})
		// The attempt that this caller joined may have been over before the caller counted as a user.
		if link := b.live.Load(); err != nil || !link.lost() {
			return link, err
		}
	}
	return nil, problem.BoxFailed.New("Try again, or start a new box.", "box %s keeps losing its connection", b.ID())
}

func (b *Box) powerUp() error {
	if err := errors.Join(b.CheckNotStopped(), b.fleet.checkOpen()); err != nil || b.Awake() {
		return err
	}
	err := errProcessesGone
	if b.instance != nil {
		err = b.resume()
	}
	if errors.Is(err, errProcessesGone) {
		err = b.launch()
	}
	if err != nil {
		if closing := b.fleet.checkOpen(); closing != nil {
			return closing
		}
		if b.instance != nil {
			err = errors.Join(err, b.suspend()) // the sweeper freezes only boxes that are ready
		}
		b.log.Error("the box did not wake", "error", err)
		failure := problem.BoxFailed.New("The gateway's log has the cause. Another request tries again.", "box %s could not be started", b.ID())
		b.setCondition(condition{state: Failed, failure: failure.Message})
		return failure
	}
	b.setCondition(condition{state: Ready, limits: b.instance.Limits()})
	b.live.Store(b.link)
	return nil
}

// launch starts the box's processes afresh, over the files that it has.
func (b *Box) launch() error {
	b.setState(Starting)
	record := b.record.Load()
	spec := Spec{ID: record.ID, Secret: record.Secret, Restore: record.Restored, Root: record.Root, E2B: record.E2BKey != ""}
	if record.Space != "" {
		var err error
		if spec.Furnishing, err = b.fleet.Furnish(record.Space, record.Job); err != nil {
			return err
		}
	}
	instance, err := b.fleet.Settings().Runtime.Start(b.fleet.life, spec)
	if err != nil {
		return err
	}
	b.follow(instance)
	if err := b.connect(); err != nil {
		return errors.Join(err, b.kill())
	}
	return b.supervise(b.fleet.life, b.link)
}

// follow makes instance the box's own for as long as it runs.
func (b *Box) follow(instance Instance) {
	b.instance, b.memoryKills = instance, instance.MemoryKills()
	b.setCondition(condition{state: b.condition.Load().state, limits: instance.Limits()})
	go func() {
		select {
		case <-instance.Exited():
		case <-b.fleet.life.Done():
			return
		}
		b.power.Lock()
		defer b.power.Unlock()
		if b.instance == instance {
			b.log.Warn("the box's processes ended; its next use starts it again", "cause", instance.Err())
			b.disconnect()
			b.forgetSurvey()
			b.setState(Frozen)
		}
	}()
}

// resume works whether or not the box is frozen, which is unknown after a crash.
func (b *Box) resume() error {
	thawErr := b.instance.Thaw()
	if err := b.connect(); err != nil {
		return err
	}
	if errors.Is(thawErr, errors.ErrUnsupported) {
		thawErr = b.signal(b.fleet.life, wire.Resume)
	}
	if thawErr != nil {
		return thawErr
	}
	return b.supervise(b.fleet.life, b.link)
}

// Freeze suspends the box now, unless it is in use.
func (b *Box) Freeze() error {
	b.awaitQuiet(time.Now().Add(freezeGrace))
	if err := b.freezeAfter(0); err != nil {
		return err
	}
	return b.fleet.store.PutActivity(map[string]Activity{b.ID(): b.activity()}, b.fleet.clock.now())
}

// freezeAfter freezes the box if it has been idle for that long.
func (b *Box) freezeAfter(idle time.Duration) error {
	b.power.Lock()
	defer b.power.Unlock()
	if err := b.CheckNotStopped(); err != nil || b.State() != Ready {
		return err
	}
	wasLive := b.live.Swap(nil)
	b.countFlow()
	if err := b.checkIdle(idle); err != nil {
		b.live.Store(wasLive)
		return err
	}
	return b.suspend()
}

func (b *Box) checkIdle(idle time.Duration) error {
	if blockers := b.blockers(); len(blockers) > 0 || b.idleFor() < idle {
		return problem.BoxBusy.New("Try again when that is over.", "box %s cannot freeze: it is held awake by %s", b.ID(), strings.Join(blockers, " and "))
	}
	return nil
}

func (b *Box) suspend() error {
	b.live.Store(nil)
	if b.State() == Ready {
		b.notePorts()
		b.noteCommands()
		b.link.stockSpare()
		b.setState(Frozen) // even if what follows fails, since the next use must resume it
	}
	for _, route := range b.currentRoutes() {
		b.fleet.OnSleep(route)
	}
	err := b.instance.Freeze()
	if errors.Is(err, errors.ErrUnsupported) {
		err = b.signal(context.Background(), wire.Suspend)
	}
	return err
}

// signal has boxd do what the runtime cannot. A box in which neither can freeze goes on running.
func (b *Box) signal(ctx context.Context, op wire.Op[wire.None, wire.None]) error {
	err := b.connect()
	if err == nil && b.link.can(wire.CanSuspend) {
		_, err = call(ctx, b.link, op, wire.None{})
	}
	return err
}

// settle brings a box that was picked up into the state that was stored for it.
func (b *Box) settle() (err error) {
	b.power.Lock()
	defer b.power.Unlock()
	switch {
	case b.instance == nil || b.State() == Stopped:
		return nil
	case b.State() == Frozen:
		return b.suspend()
	}
	return b.powerUp()
}

// kill ends the box's processes, if it has any.
func (b *Box) kill() error {
	if b.instance != nil {
		if err := b.instance.Kill(); err != nil {
			return err
		}
	}
	b.disconnect()
	return nil
}

// leave freezes the box for a later gateway to pick up, and reports whether it has processes.
func (b *Box) leave() bool {
	b.power.Lock()
	defer b.power.Unlock()
	instance := b.instance
	if instance == nil {
		return false
	}
	if b.State() != Frozen {
		if err := b.suspend(); err != nil {
			b.log.Error("the box did not freeze", "error", err)
		}
	}
	b.disconnect()
	b.left = true
	instance.Release()
	return true
}
