package boxd

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

const shell = "/bin/bash"

// A process is a command that was started. It outlives the call, and the
// gateway, that started it.
type process struct {
	id             string
	tag            Tag
	pid            int
	host           Host // nil if it could not be started
	stdout, stderr *capture
	done           chan struct{}
	status         syscall.WaitStatus // set before done is closed
	timedOut       bool               // likewise

	mu      sync.Mutex // guards denials
	denials []wire.Denial
}

func (d *Daemon) start(_ *wire.Stream, cmd wire.Command) (wire.Process, error) {
	p, err := d.launch(d.processes.nextID(), cmd)
	if err != nil {
		return wire.Process{}, err
	}
	go func() {
		<-p.done
		d.processes.retire(p)
	}()
	return p.state(), nil
}

func (d *Daemon) launch(id string, cmd wire.Command) (*process, error) {
	dir := d.resolve(cmd.Dir)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, wire.Invalid.Errorf("cwd: %s is not a directory in the box", dir)
	}
	stdout, stdoutPipe, err := newCapture()
	if err != nil {
		return nil, err
	}
	defer stdoutPipe.Close()
	stderr, stderrPipe, err := newCapture()
	if err != nil {
		return nil, err
	}
	defer stderrPipe.Close()

	program := Program{Path: shell, Args: []string{"bash", "-c", "--", cmd.Script}, Env: overlay(d.Env, cmd.Env), Dir: dir}
	program.Tag = d.lineages.tag(d.processes.nextTag(), wire.Lineage{Clearance: cmd.Clearance})
	p := &process{id: id, tag: program.Tag, host: d.Host, stdout: stdout, stderr: stderr, done: make(chan struct{})}
	d.processes.add(p) // first, since it may be blamed as soon as it runs
	pid, exited, err := d.Host.Spawn(program, stdoutPipe, stderrPipe)
	if p.pid = pid; err != nil {
		d.processes.forget(id)
	}
	if errors.Is(err, syscall.EAGAIN) {
		return nil, wire.Exhausted.Errorf("the box is at its limit of processes")
	}
	if err != nil {
		return nil, err
	}
	go p.watch(exited, cmd.Timeout)
	return p, nil
}

// launchService has no caller to tell of an error, so it keeps that as the run's output.
func (d *Daemon) launchService(id string, cmd wire.Command) *process {
	p, err := d.launch(id, cmd)
	if err != nil {
		const cannotRun = 126 << 8 // as a shell exits
		p = &process{id: id, stdout: emptyCapture(), stderr: emptyCapture(), status: cannotRun, done: make(chan struct{})}
		p.stderr.log.Append([]byte(err.Error() + "\n"))
		close(p.done)
		d.processes.add(p)
	}
	return p
}

func (p *process) killTree() {
	if p.host != nil {
		p.host.KillTree(p.pid, p.tag)
	}
}

// overlay returns base with vars added to it, or in place of its own.
func overlay(base []string, vars map[string]string) []string {
	env := slices.DeleteFunc(slices.Clone(base), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := vars[name]
		return replaced
	})
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		env = append(env, name+"="+vars[name])
	}
	return env
}

func (p *process) watch(exited <-chan syscall.WaitStatus, timeout time.Duration) {
	var inTime bool
	if p.status, inTime = p.await(exited, timeout); !inTime {
		p.timedOut = true
		p.killTree()
		p.status = <-exited
	}
	// A child left in the background may hold the pipes open for ever, so take
	// what they hold now instead of waiting for their end.
	p.stdout.catchUp()
	p.stderr.catchUp()
	close(p.done)
}

// await counts the timeout down in steps, so that time in which the box is frozen is not counted.
func (p *process) await(exited <-chan syscall.WaitStatus, timeout time.Duration) (_ syscall.WaitStatus, inTime bool) {
	if timeout <= 0 {
		return <-exited, true
	}
	for timeout > 0 {
		step := min(timeout, time.Second)
		select {
		case status := <-exited:
			return status, true
		case <-time.After(step):
		}
		if !p.host.Suspended() {
			timeout -= step
		}
	}
	return 0, false
}

// blame counts a denial, and drops a new one if the list is full.
func (p *process) blame(denial wire.Denial) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range p.denials {
		if denial.Count = p.denials[i].Count; denial == p.denials[i] {
			p.denials[i].Count++
			return
		}
	}
	if denial.Count = 1; len(p.denials) < wire.MaxDenials {
		p.denials = append(p.denials, denial)
	}
}

func (p *process) state() wire.Process {
	state := wire.Process{ID: p.id}
	select {
	case <-p.done:
		state.TimedOut = p.timedOut
		state.ExitCode = p.status.ExitStatus()
		if p.status.Signaled() {
			state.ExitCode = 128 + int(p.status.Signal()) // as a shell reports it
			state.Signal = unix.SignalName(p.status.Signal())
		}
	default:
		state.Running = true
	}
	state.StdoutSize, state.StderrSize = p.stdout.log.Size(), p.stderr.log.Size()
	p.mu.Lock()
	defer p.mu.Unlock()
	state.Denials = slices.Clone(p.denials)
	return state
}

func (d *Daemon) inspect(stream *wire.Stream, query wire.ProcessQuery) (wire.Process, error) {
	p, err := d.processes.find(query.ID)
	if err != nil {
		return wire.Process{}, err
	}
	if query.Wait {
		select {
		case <-p.done:
		case <-stream.Abandoned():
		}
	}
	return p.state(), nil
}

func (d *Daemon) output(stream *wire.Stream, want wire.OutputRange) (wire.None, error) {
	p, err := d.processes.find(want.ID)
	if err != nil {
		return wire.None{}, err
	}
	source := p.stdout
	if want.Stderr {
		source = p.stderr
	}
	stream.Then(func() error { return stream.SendBody(source.log.Range(want.Offset, want.Length)) })
	return wire.None{}, nil
}
