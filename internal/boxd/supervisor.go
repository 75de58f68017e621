package boxd

import (
	"maps"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

const (
	firstRestart = 100 * time.Millisecond
	lastRestart  = 5 * time.Second
	// A service is failing once this many runs in a row have been short.
	failingRuns = 3
)

// A supervisor keeps the commands of a box's services running.
type supervisor struct {
	start  func(id string, cmd wire.Command) *process
	forget func(id string)
	latest atomic.Pointer[wire.Supervised]

	mu      sync.Mutex // guards running
	running map[string]*service
}

type service struct {
	wire.Service
	pid           atomic.Int64                 // of its latest run
	failure       atomic.Pointer[wire.Process] // its last run, while it is failing
	stop, stopped chan struct{}
}

// supervise leaves alone what has not changed, so the gateway can send the
// whole set whenever it is in doubt.
func (s *supervisor) supervise(want wire.Supervised) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest.Store(&want)
	for id, svc := range s.running {
		if want.Services[id] != svc.Service {
			close(svc.stop)
			<-svc.stopped // its port must be free before a successor starts
			delete(s.running, id)
		}
	}
	for id, spec := range want.Services {
		if s.running[id] == nil {
			svc := &service{Service: spec, stop: make(chan struct{}), stopped: make(chan struct{})}
			s.running[id] = svc
			go s.keepRunning(id, svc, s.run(id, svc))
		}
	}
}

func (s *supervisor) run(id string, svc *service) *process {
	env, latest := map[string]string{}, s.latest.Load()
	maps.Copy(env, latest.Env)
	env["PORT"] = strconv.Itoa(svc.Port)
	return s.start(id, wire.Command{Script: svc.Script, Dir: svc.Dir, Env: env, Secrets: latest.Secrets, Clearance: latest.Clearances[id]})
}

func (s *supervisor) pids() (pids []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, svc := range s.running {
		if pid := svc.pid.Load(); pid != 0 {
			pids = append(pids, int(pid))
		}
	}
	return pids
}

// failureOn returns an error if the service on a port ends as soon as it is started.
func (s *supervisor) failureOn(port int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, svc := range s.running {
		if last := svc.failure.Load(); last != nil && svc.Port == port {
			return wire.Failing.Errorf("the command of %s keeps ending, with code %d", last.ID, last.ExitCode)
		}
	}
	return nil
}

// keepRunning starts a service again whenever p has ended.
func (s *supervisor) keepRunning(id string, svc *service, p *process) {
	defer close(svc.stopped)
	defer s.forget(id)
	for shortRuns := 0; ; p = s.run(id, svc) {
		svc.pid.Store(int64(p.pid))
		steady := time.AfterFunc(lastRestart, func() { svc.failure.Store(nil) })
		select {
		case <-p.done:
		case <-svc.stop:
		}
		p.signalTree(syscall.SIGKILL) // what it left behind would hold the port
		<-p.done
		if shortRuns++; !steady.Stop() {
			shortRuns = 1
		}
		if shortRuns >= failingRuns {
			svc.failure.Store(new(p.state()))
		}
		select {
		case <-svc.stop:
			return
		case <-time.After(min(firstRestart<<min(shortRuns-1, 10), lastRestart)):
		}
	}
}
