package boxd

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

// rulingTimeout is for a gateway that hangs. Policies that take their time have seconds.
const rulingTimeout = 30 * time.Second

// A gate holds each execve of the box's commands until the gateway has ruled on it.
type gate struct {
	*Daemon
	calls  listener
	helper []string // how the way out's helper is run, which needs no ruling
	memory memory

	stream  wire.SpawnStream // for the rulings that come at once; zero after a failure
	renewed time.Time        // when it was last given a deadline
	refused atomic.Pointer[attempt]
}

// An attempt is a spawn, with the call and the process that it comes from.
type attempt struct {
	call
	wire.Spawn
	tag Tag
}

// serve answers calls, one at a time, until no process has the filter. Only a
// call that must wait gets a goroutine: handing over would cost more than most rulings.
func (g *gate) serve() {
	defer g.calls.Close()
	defer g.hangUp()
	for c, ok := g.calls.next(); ok; c, ok = g.calls.next() {
		switch pid, tag := int(c.pid), tagOf(int(c.pid)); {
		case c.number == unix.SYS_PRCTL:
			g.calls.end(c, 0) // it would hide the process's memory, and so what it goes on to start
		case tag&launching != 0 && setTag(pid, tag&^launching) == nil:
			g.calls.allow(c)
		default:
			g.judge(attempt{call: c, tag: tag})
		}
	}
}

func (g *gate) judge(a attempt) {
	var err error
	a.Spawn, err = readSpawn(a.call, &g.memory)
	errno, wouldFail := errors.AsType[unix.Errno](err)
	switch last := g.refused.Load(); {
	case wouldFail:
		g.calls.end(a.call, errno)
	case err != nil:
		g.answer(a, a.denied(err))
	case len(a.Argv) == len(g.helper)+2 && a.Executable == g.helper[0] && slices.Equal(a.Argv[:len(g.helper)], g.helper):
		g.calls.allow(a.call)
	case last != nil && last.pid == a.pid && last.Program != a.Program && last.Executable == a.Executable && slices.Equal(last.Argv, a.Argv):
		g.calls.end(a.call, unix.EPERM) // a search of PATH has met the same file again
	default:
		a.Lineage = g.lineages.of(a.tag)
		if ruling, err := g.ask(a.Spawn); err == nil && !ruling.Held {
			g.answer(a, ruling)
		} else {
			go g.await(a)
		}
	}
}

func (g *gate) ask(spawn wire.Spawn) (ruling wire.Ruling, err error) {
	if g.stream.Stream == nil {
		session := g.session.Load()
		if session == nil {
			return ruling, errGatewayAway
		}
		if g.stream, err = wire.OpenSpawns(*session); err != nil {
			return ruling, err
		}
	}
	if time.Since(g.renewed) > time.Second {
		g.renewed = time.Now()
		_ = g.stream.SetDeadline(g.renewed.Add(rulingTimeout)) // the write reports a closed stream
	}
	if ruling, err = g.stream.Ask(&spawn); err != nil {
		g.hangUp()
	}
	return ruling, err
}

func (g *gate) hangUp() {
	if g.stream.Stream != nil {
		g.stream.Close()
	}
	g.stream, g.renewed = wire.SpawnStream{}, time.Time{}
}

// await waits for a person, or for the gateway to come back, as long as the process does.
func (g *gate) await(a attempt) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		for ticks := time.Tick(time.Second / 4); g.calls.waits(a.call); {
			<-ticks
		}
		cancel()
	}()
	var ruling wire.Ruling
	if err := g.insist(func(session wire.Session) (done bool) {
		var err error
		if ruling, err = wire.AwaitSpawn.Call(ctx, session, a.Spawn); errors.Is(err, wire.ErrTooLarge) {
			ruling, err = a.denied(errors.New("its arguments are too long to be judged")), nil
		}
		return err == nil || ctx.Err() != nil
	}); err != nil {
		ruling = a.denied(err)
	}
	if ctx.Err() == nil {
		g.answer(a, ruling)
	}
}

func (g *gate) answer(a attempt, ruling wire.Ruling) {
	if ruling.Denial != nil {
		g.refused.Store(new(a))
		g.processes.blame(a.tag, *ruling.Denial)
		g.calls.end(a.call, unix.EPERM)
		return
	}
	if !slices.Equal(ruling.Marks, a.Marks) {
		_ = setTag(int(a.pid), g.lineages.tag(a.tag, wire.Lineage{Clearance: a.Clearance, Marks: ruling.Marks})) // it may have been killed
	}
	g.calls.allow(a.call)
}

// denied is the ruling on a spawn that no policy could be asked about.
func (a attempt) denied(cause error) wire.Ruling {
	words := slices.Concat([]string{path.Base(cmp.Or(a.Program, "a program"))}, a.Argv[min(1, len(a.Argv)):])
	input := strings.Join(words, " ")
	return wire.Ruling{Denial: &wire.Denial{Action: "processSpawn", Input: input[:min(len(input), 200)], Reason: cause.Error()}}
}
