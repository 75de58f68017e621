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
)

// A supervisor keeps the commands of a box's services running.
type supervisor struct {
	start func(id string, cmd wire.Command) (*process, error)

	mu      sync.Mutex // guards running
	running map[string]*service
}

type service struct {
	spec          atomic.Pointer[wire.Service]
	pid           atomic.Int64 // of its latest run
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
			first, _ := s.start(id, spec.Command) // one that cannot start yet is tried again
			go s.keepRunning(id, svc, first)
		}
	}
	return wire.None{}, nil
}

func (s *supervisor) pids() (pids []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, svc := range s.running {
		pids = append(pids, int(svc.pid.Load()))
	}
	return pids
}

// keepRunning starts a service again whenever p, which may be nil, has ended.
func (s *supervisor) keepRunning(id string, svc *service, p *process) {
	defer close(svc.stopped)
	for pause := firstRestart; ; pause = min(2*pause, lastRestart) {
		began := time.Now()
		if p != nil {
			svc.pid.Store(int64(p.pid))
			select {
			case <-p.done:
			case <-svc.stop:
			}
			p.host.KillTree(p.pid) // what it left behind would hold the port
			<-p.done
		}
		if time.Since(began) > lastRestart {
			pause = firstRestart
		}
		select {
		case <-svc.stop:
			return
		case <-time.After(pause):
		}
		p, _ = s.start(id, svc.spec.Load().Command)
	}
}
