package boxd

import (
	"cmp"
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
	"github.com/boxgate/boxgate/internal/runes"
)

const (
	shell       = "/bin/bash"
	shownScript = 1000
)

// A process is a command that was started. It outlives the call, and the
// gateway, that started it.
type process struct {
	*stdio
	about wire.Process // what never changes of its state
	tag   Tag
	pid   int
	host  Host // nil if it could not be started

	done     chan struct{}
	status   syscall.WaitStatus // set before done is closed
	timedOut bool               // likewise

	mu      sync.Mutex // guards denials
	denials []wire.Denial
}

func (d *Daemon) start(_ *wire.Stream, cmd wire.Command) (wire.Process, error) {
	if earlier, err := d.processes.find(cmd.ID); err == nil {
		earlier.signalTree(syscall.SIGKILL)
	}
	p, err := d.launch(cmp.Or(cmd.ID, d.processes.nextID()), cmd, nil)
	if err != nil {
		return wire.Process{}, err
	}
	go func() {
		<-p.done
		d.processes.retire(p)
	}()
	return p.state(), nil
}

func (d *Daemon) newProcess(id string, cmd wire.Command) *process {
	d.hideFromNowOn(cmd.Secrets)
	script := d.hide(cmd.Script)
	return &process{stdio: d.newStdio(), done: make(chan struct{}), about: wire.Process{
		ID: id, Script: string(runes.TrimEnd([]byte(script[:min(len(script), shownScript)]))), Dir: d.resolve(cmd.Dir),
		Note: d.hide(cmd.Note), Terminal: cmd.Terminal != nil, StartedAt: time.Now().UTC(),
	}}
}

// launch starts a command. door is for the desktop alone, which gets it as its input.
func (d *Daemon) launch(id string, cmd wire.Command, door *os.File) (*process, error) {
	p := d.newProcess(id, cmd)
	if info, err := os.Stat(p.about.Dir); err != nil || !info.IsDir() {
		return nil, wire.Invalid.Errorf("cwd: %s is not a directory in the box", p.about.Dir)
	}
	p.host, p.tag = d.Host, d.lineages.tag(d.processes.nextTag(), wire.Lineage{Clearance: cmd.Clearance})
	d.processes.expect(p) // it may be blamed as soon as it runs
	defer d.processes.unexpect(p)

	var exited <-chan syscall.WaitStatus
	theirs, err := p.connect(cmd)
	env := d.Env
	if door != nil {
		theirs[0].Close()
		theirs[0] = door
	} else if d.desktop.offer() {
		env = overlay(env, map[string]string{"DISPLAY": display})
	}
	if err == nil {
		p.pid, exited, err = d.Host.Spawn(Program{
			Path: shell, Args: shellArgs(cmd), Env: overlay(overlay(env, cmd.Env), cmd.Secrets), Dir: p.about.Dir, Tag: p.tag, Terminal: p.terminal,
		}, theirs)
	}
	for _, f := range theirs {
		f.Close()
	}
	if errors.Is(err, syscall.EAGAIN) {
		err = wire.Exhausted.Errorf("the box is at its limit of processes")
	}
	if err != nil {
		p.closeStdin()
		return nil, err
	}
	p.feedFirst(cmd)
	d.processes.add(p)
	go p.watch(exited, cmd.Timeout)
	return p, nil
}

func shellArgs(cmd wire.Command) []string {
	args := []string{"bash"}
	if cmd.Login {
		args = append(args, "-l")
	}
	if cmd.Script == "" {
		return append(args, "-i")
	}
	return append(args, "-c", "--", cmd.Script)
}

// launchService has no caller to tell of an error, so it keeps that as the run's output.
func (d *Daemon) launchService(id string, cmd wire.Command) *process {
	p, err := d.launch(id, cmd, nil)
	if err != nil {
		const cannotRun = 126 << 8 // as a shell exits
		p = d.newProcess(id, cmd)
		p.status = cannotRun
		p.stderr.log.Append([]byte(err.Error() + "\n"))
		close(p.done)
		d.processes.add(p)
	}
	return p
}

func (p *process) running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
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
		p.signalTree(syscall.SIGKILL)
		p.status = <-exited
	}
	// A child left in the background may hold the pipes open for ever, so take
	// what they hold now instead of waiting for their end.
	p.stdout.catchUp()
	p.stderr.catchUp()
	p.closeStdin()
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
	state := p.about
	if state.PID, state.Running = p.pid, p.running(); !state.Running {
		state.TimedOut = p.timedOut
		if state.ExitCode = ExitCode(p.status); p.status.Signaled() {
			state.Signal = unix.SignalName(p.status.Signal())
		}
	}
	state.StdoutSize, state.StderrSize = p.stdout.log.Size(), p.stderr.log.Size()
	p.mu.Lock()
	defer p.mu.Unlock()
	state.Denials = slices.Clone(p.denials)
	return state
}

// ExitCode returns a status as a shell reports it.
func ExitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
