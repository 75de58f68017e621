// Package boxd is the daemon inside every box. It runs the box's processes,
// moves its files and connects to its ports, at the gateway's request.
package boxd

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/files"
	"github.com/boxgate/boxgate/internal/mask"
	"github.com/boxgate/boxgate/internal/version"
)

const (
	maxCalls     = 4096
	helloTimeout = 10 * time.Second
	firstRedial  = 5 * time.Millisecond
	lastRedial   = 250 * time.Millisecond
)

// Config is what a [Daemon] needs of the place that it runs in.
type Config struct {
	Box, Secret  string
	Root         string   // where relative paths start
	Env          []string // what every command's environment starts from
	Capabilities []wire.Capability
	Host         Host
	Fenced       bool // it is not isolated, so its file tools keep to Root
	Desktop      bool // it has a /tmp of its own, in which to keep a display
}

// A Daemon serves one box.
type Daemon struct {
	Config
	processes *processTable
	services  *supervisor
	lineages  lineages
	desktop   desktop
	masks     atomic.Pointer[mask.Set] // every secret that the box has been given
	mux       wire.Mux
	session   atomic.Pointer[wire.Session] // nil while the gateway is away
}

// New returns a daemon that is not yet connected.
func New(cfg Config) *Daemon {
	d := &Daemon{Config: cfg, processes: newProcessTable(), lineages: lineages{numbers: map[string]Tag{}}, mux: wire.Mux{}}
	d.services = &supervisor{start: d.launchService, forget: d.processes.forget, running: map[string]*service{}}
	if cfg.Desktop {
		d.desktop.launch = func(door *os.File) (*process, error) {
			return d.launch(wire.DesktopID, wire.Command{Script: desktopScript, Dir: "/"}, door)
		}
	}
	d.handleProcesses()
	d.handleFiles()
	d.handleSync()
	wire.Supervise.Handle(d.mux, func(_ *wire.Stream, want wire.Supervised) (wire.None, error) {
		d.hideFromNowOn(want.Secrets)
		d.services.supervise(want)
		return wire.None{}, nil
	})
	wire.Dial.Handle(d.mux, d.dialPort)
	wire.DialScreen.Handle(d.mux, d.dialScreen)
	wire.Socket.Handle(d.mux, passSocket)
	wire.Listening.Handle(d.mux, func(*wire.Stream, wire.None) ([]int, error) { return cfg.Host.Listening() })
	wire.JobTime.Handle(d.mux, func(*wire.Stream, wire.None) (time.Duration, error) { return cfg.Host.CPUTime(d.services.pids()) })
	wire.Blame.Handle(d.mux, d.blame)
	wire.Suspend.Handle(d.mux, plain(cfg.Host.Suspend))
	wire.Resume.Handle(d.mux, plain(cfg.Host.Resume))
	return d
}

func plain(fn func() error) func(*wire.Stream, wire.None) (wire.None, error) {
	return func(*wire.Stream, wire.None) (wire.None, error) { return wire.None{}, fn() }
}

// Run keeps a session with the gateway, dialling again whenever it ends. It
// returns when ctx ends or the gateway disowns the box.
func (d *Daemon) Run(ctx context.Context, dial func() (wire.Session, error)) error {
	for pause := firstRedial; ; pause = min(2*pause, lastRedial) {
		if session, err := dial(); err == nil {
			greeted, err := d.serve(ctx, session)
			if wire.Refused.Matches(err) {
				return fmt.Errorf("the gateway refused this box: %w", err)
			}
			if greeted {
				// After a thaw the next gateway is already waiting, with a request in hand.
				pause = firstRedial
				continue
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (d *Daemon) serve(ctx context.Context, session wire.Session) (greeted bool, err error) {
	defer session.Close()
	defer context.AfterFunc(ctx, func() { session.Close() })()

	ctx, cancel := context.WithTimeout(ctx, helloTimeout)
	defer cancel()
	if _, err := wire.Hello.Call(ctx, session, wire.Greeting{
		Protocol:     wire.Protocol,
		Version:      version.String(),
		Box:          d.Box,
		Secret:       d.Secret,
		Capabilities: d.Capabilities,
	}); err != nil {
		return false, err
	}
	d.session.Store(&session)
	defer d.session.Store(nil)
	return true, d.mux.Serve(session, maxCalls)
}

func (d *Daemon) resolve(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(d.Root, path)
}

func (d *Daemon) hideFromNowOn(secrets map[string]string) {
	for old := d.masks.Load(); !d.masks.CompareAndSwap(old, old.With(secrets)); {
		old = d.masks.Load()
	}
}

func (d *Daemon) hide(text string) string { return d.masks.Load().HideCut(text, files.CutMark) }
