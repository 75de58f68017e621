package boxd

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

const (
	// stopGrace is how long a command's processes get to end by themselves.
	stopGrace = 3 * time.Second
	stopPoll  = 5 * time.Millisecond
)

// handleProcesses answers the ops about commands.
func (d *Daemon) handleProcesses() {
	wire.Start.Handle(d.mux, d.start)
	wire.Processes.Handle(d.mux, func(*wire.Stream, wire.None) (list []wire.Process, _ error) {
		for _, p := range d.processes.all() {
			state := p.state()
			state.Denials = nil
			list = append(list, state)
		}
		return list, nil
	})
	onProcess(d, wire.Inspect, (*process).inspect)
	onProcess(d, wire.Output, (*process).output)
	onProcess(d, wire.Follow, (*process).follow)
	onProcess(d, wire.Stop, (*process).stop)
	onProcess(d, wire.Log, func(p *process, _ *wire.Stream, want wire.OutputRange) (wire.Chunk, error) {
		state := p.state() // first, so that an end means that there is no more
		c := p.chunk(want)
		c.State = &state
		return c, nil
	})
	onProcess(d, wire.Feed, func(p *process, _ *wire.Stream, input wire.Input) (wire.None, error) {
		return wire.None{}, p.feed(input)
	})
	onProcess(d, wire.Resize, func(p *process, _ *wire.Stream, req wire.NewSize) (wire.None, error) {
		return wire.None{}, p.resize(req.Size)
	})
}

func onProcess[In interface{ ProcessID() string }, Out any](d *Daemon, op wire.Op[In, Out], do func(*process, *wire.Stream, In) (Out, error)) {
	op.Handle(d.mux, func(stream *wire.Stream, in In) (out Out, err error) {
		p, err := d.processes.find(in.ProcessID())
		if err != nil {
			return out, err
		}
		return do(p, stream, in)
	})
}

func (p *process) inspect(stream *wire.Stream, query wire.ProcessQuery) (wire.Process, error) {
	if query.Wait {
		var late <-chan time.Time
		if query.Patience > 0 {
			late = time.After(query.Patience)
		}
		select {
		case <-p.done:
		case <-late:
		case <-stream.Abandoned():
		}
	}
	return p.state(), nil
}

// stop sends a signal to all of the command's processes. With none named it
// asks them to end, and kills those that do not.
func (p *process) stop(_ *wire.Stream, req wire.Signal) (wire.Process, error) {
	signal := unix.SignalNum(req.Name)
	switch {
	case req.Name == "" && p.terminal:
		signal = syscall.SIGHUP
	case req.Name == "":
		signal = syscall.SIGTERM
	case signal == 0:
		return wire.Process{}, wire.Invalid.Errorf("signal: there is no %.20s", req.Name)
	}
	if p.signalTree(signal); req.Name == "" {
		p.awaitTree()
		p.signalTree(syscall.SIGKILL)
	}
	if req.Name == "" || signal == syscall.SIGKILL {
		p.awaitTree()
		select {
		case <-p.done:
		case <-time.After(stopGrace):
		}
	}
	return p.state(), nil
}

func (p *process) awaitTree() {
	for left := stopGrace; left > 0 && p.signalTree(0); left -= stopPoll {
		time.Sleep(stopPoll)
	}
}

// signalTree reports whether the command has any process left.
func (p *process) signalTree(signal syscall.Signal) bool {
	pid := p.pid
	if !p.running() {
		pid = 0 // another may have its number by now
	}
	return p.host != nil && p.host.SignalTree(pid, p.tag, signal)
}
