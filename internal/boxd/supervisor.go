package boxd

import (
	"sync"
	"sync/atomic"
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
	start func(id string, cmd wire.Command) *process

	mu      sync.Mutex // guards running
	running map[string]*service
}

type service struct {
	spec          atomic.Pointer[wire.Service]
	pid           atomic.Int64                 // of its latest run
	failure       atomic.Pointer[wire.Process] // its last run, while it is failing
	stop, stopped chan struct{}
}

// supervise leaves alone what has not changed, so the gateway can send the
// whole set whenever it is in doubt.
func (s *supervisor) supervise(_ *wire.Stream, want wire.Supervised) (wire.None, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, svc := range s.running {
		spec, wanted := want.Services[id]
		if old := svc.spec.Load(); wanted && spec.Script == old.Script && spec.Dir == old.Dir && spec.Port == old.Port {
			svc.spec.Store(&spec)
			continue
		}
		close(svc.stop)
		<-svc.stopped // its port must be free before a successor starts
		delete(s.running, id)
	}
	for id, spec := range want.Services {
		if s.running[id] == nil {
			svc := &service{stop: make(chan struct{}), stopped: make(chan struct{})}
			svc.spec.Store(&spec)
			s.running[id] = svc
			go s.keepRunning(id, svc, s.start(id, spec.Command))
		}
	}
	return wire.None{}, nil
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
		if last := svc.failure.Load(); last != nil && svc.spec.Load().Port == port {
			return wire.Failing.Errorf("the command of %s keeps ending, with code %d", last.ID, last.ExitCode)
		}
	}
	return nil
}

// keepRunning starts a service again whenever p has ended.
func (s *supervisor) keepRunning(id string, svc *service, p *process) {
	defer close(svc.stopped)
	for shortRuns := 0; ; p = s.start(id, svc.spec.Load().Command) {
		svc.pid.Store(int64(p.pid))
		steady := time.AfterFunc(lastRestart, func() { svc.failure.Store(nil) })
		select {
		case <-p.done:
		case <-svc.stop:
		}
		p.killTree() // what it left behind would hold the port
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
