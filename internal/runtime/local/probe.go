package local

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/boxd/wire"
)

const (
	probeTimeout  = 30 * time.Second
	maxProbeCalls = 16
)

// Probe runs a command in a real box, and returns the limits that held. If the
// host does not allow boxes, the error says what to change.
func (r *Runtime) Probe(ctx context.Context) (box.Limits, error) {
	limits, err := r.try(ctx)
	if err == nil {
		return limits, nil
	}
	if unchecked := *r; r.SpawnCheck {
		unchecked.SpawnCheck = false
		if _, without := unchecked.try(ctx); without == nil {
			return limits, fmt.Errorf("this host runs boxes, but cannot have each spawn in them judged (%w); that needs kernel.yama.ptrace_scope below 2, "+
				"and no other seccomp listener above the gateway. To judge only the text of commands, write: runtime local { spawn_check off }", err)
		}
	}
	return limits, diagnose(err)
}

func (r *Runtime) try(ctx context.Context) (limits box.Limits, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	// The same id each time, so that what a crash left of the last trial is found.
	id := fmt.Sprintf("probe-%08x", crc32.ChecksumIEEE([]byte(r.DataDir)))
	if left := r.Adopt(id); left != nil {
		if err := left.Kill(); err != nil {
			return limits, err
		}
	}
	defer func() { err = errors.Join(err, r.Destroy(id)) }()
	if err := os.MkdirAll(r.boxDir(id), 0o700); err != nil {
		return limits, err
	}
	results := make(chan error, 1)
	dir := filepath.Join(r.boxDir(id), "run")
	stop, err := listen(dir, func(session wire.Session) {
		select {
		case results <- runTrue(ctx, session):
		default:
		}
		<-ctx.Done()
		session.Close()
	})
	if err != nil {
		return limits, err
	}
	defer stop() //nolint:errcheck // the socket is removed with the box
	inst, err := r.start(ctx, box.Spec{ID: id}, dir)
	if err != nil {
		return limits, err
	}
	select {
	case err = <-results:
	case <-inst.Exited():
		err = inst.Err()
	case <-ctx.Done():
		err = ctx.Err()
	}
	return inst.Limits(), errors.Join(err, inst.Kill())
}

func runTrue(ctx context.Context, session wire.Session) error {
	if _, err := wire.AwaitHello(session, func(wire.Greeting) error { return nil }); err != nil {
		return err
	}
	mux := wire.Mux{}
	wire.AwaitSpawn.Handle(mux, func(*wire.Stream, wire.Spawn) (wire.Ruling, error) { return wire.Ruling{}, nil })
	go mux.Serve(session, maxProbeCalls) //nolint:errcheck // it ends with the session
	process, err := wire.Start.Call(ctx, session, wire.Command{Script: "/usr/bin/env true"})
	if err == nil {
		process, err = wire.Inspect.Call(ctx, session, wire.ProcessQuery{ProcessRef: wire.ProcessRef{ID: process.ID}, Wait: true})
	}
	if err == nil && process.ExitCode != 0 {
		err = fmt.Errorf("a first command ended with code %d", process.ExitCode)
	}
	return err
}
