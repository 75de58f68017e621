package box

import (
	"context"
	"net"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

// Gates answer what a box asks of the gateway. Their context ends with the box's session.
type Gates struct {
	// Spawn rules on a program's start. Unless it is patient, it must not wait for a person.
	Spawn func(ctx context.Context, b *Box, spawn wire.Spawn, patient bool) (wire.Ruling, error)
	// Egress serves a connection to the box's proxy address.
	Egress func(ctx context.Context, b *Box, conn net.Conn)
}

// gatesOf returns the handlers of the calls that come in on a link.
func (b *Box) gatesOf(l *link) wire.Mux {
	mux, gates := wire.Mux{}, &b.fleet.Gates
	wire.Spawns.Handle(mux, func(stream *wire.Stream, _ wire.None) (wire.None, error) {
		stream.Then(func() error {
			defer context.AfterFunc(l.life, func() { stream.Close() })()
			return wire.ServeSpawns(stream, func(spawn wire.Spawn) (wire.Ruling, error) { return gates.Spawn(l.life, b, spawn, false) })
		})
		return wire.None{}, nil
	})
	wire.AwaitSpawn.Handle(mux, func(stream *wire.Stream, spawn wire.Spawn) (wire.Ruling, error) {
		ctx, cancel := stream.Context(l.life)
		defer cancel()
		ruling, err := gates.Spawn(ctx, b, spawn, true)
		if err == nil && b.State() == Frozen { // it fell asleep while it waited for a person
			err = b.Wake()
		}
		return ruling, err
	})
	wire.Egress.Handle(mux, func(stream *wire.Stream, _ wire.None) (wire.None, error) {
		_ = stream.SetDeadline(time.Now().Add(callTimeout)) // the read reports a closed stream
		conn, err := stream.ReceiveConn()
		if err == nil {
			defer conn.Close()
			gates.Egress(l.life, b, conn)
		}
		return wire.None{}, err
	})
	return mux
}

// Blame tells the command that made a connection to the box's proxy address why it was refused.
func (b *Box) Blame(ctx context.Context, conn net.Conn, denial wire.Denial) {
	l := b.live.Load()
	if client, ok := conn.RemoteAddr().(*net.TCPAddr); ok && !l.lost() {
		_, _ = call(ctx, l, wire.Blame, wire.EgressDenial{Port: client.Port, Denial: denial}) // the client gets the reason too
	}
}

// ChecksSpawns reports whether each program that starts in the box is judged.
func (b *Box) ChecksSpawns() bool {
	if running := b.checksSpawns.Load(); running != nil {
		return *running
	}
	return b.fleet.Settings().Runtime.ChecksSpawns()
}
