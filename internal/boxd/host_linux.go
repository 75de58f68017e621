package boxd

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

const spawnTimeout = 5 * time.Second

// namespaceHost is the [Host] of a boxd that is the first process of a PID
// namespace: every process that it can see is the box's, and it reaps them all.
type namespaceHost struct {
	spawnerArgs []string
	guard       func(listener) // serves each spawner's listener; nil if spawns are not checked

	suspension
	cpuMeter
	sprinter

	mu         sync.Mutex // guards all below; held across a spawn, so that a child is known before it is reaped
	spawner    *wire.Stream
	spawnerPID int
	children   map[int]chan<- syscall.WaitStatus
}

// start begins to reap, and starts the spawner.
func (h *namespaceHost) start() {
	h.children = map[int]chan<- syscall.WaitStatus{}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		h.mu.Lock()
		_ = h.ensureSpawner() // a head start: the first spawn tries again, and reports
		h.mu.Unlock()
		for range exits {
			h.reap()
		}
	}()
}

func (h *namespaceHost) reap() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if pid == h.spawnerPID {
			h.forgetSpawner()
		}
		if exited, ok := h.children[pid]; ok {
			exited <- status
			delete(h.children, pid)
		}
	}
}

func (h *namespaceHost) Spawn(program Program, stdio [3]*os.File) (int, <-chan syscall.WaitStatus, error) {
	h.spawning.RLock()
	defer h.spawning.RUnlock()
	h.reap() // a command may just have killed the spawner
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.ensureSpawner(); err != nil {
		return 0, nil, fmt.Errorf("starting the spawner: %w", err)
	}
	result, err := h.askSpawner(program, stdio)
	if err != nil {
		h.killSpawner()
		return 0, nil, fmt.Errorf("the command may have started, but the spawner did not answer: %w", err)
	}
	if result.Errno != 0 {
		return 0, nil, &os.PathError{Op: "start", Path: program.Path, Err: result.Errno}
	}
	exited := make(chan syscall.WaitStatus, 1)
	h.children[result.PID] = exited
	return result.PID, exited, nil
}

func (h *namespaceHost) askSpawner(program Program, stdio [3]*os.File) (result spawnResult, err error) {
	_ = syscall.Kill(h.spawnerPID, syscall.SIGCONT) // a command may have stopped it
	_ = h.spawner.SetDeadline(time.Now().Add(spawnTimeout))
	// The program inherits the tag. Only the check of spawns cannot do without it.
	if err := setTag(h.spawnerPID, program.Tag|launching); err != nil && h.guard != nil {
		return result, err
	}
	defer setTag(h.spawnerPID, 0) //nolint:errcheck // as above
	if err := errors.Join(h.spawner.Send(program), h.spawner.SendFile(stdio[0]), h.spawner.SendFile(stdio[1]), h.spawner.SendFile(stdio[2])); err != nil {
		return result, err
	}
	return result, h.spawner.Receive(&result)
}

func (h *namespaceHost) ensureSpawner() error {
	if h.spawner != nil {
		return nil
	}
	near, far, err := wire.SocketPair()
	if err != nil {
		return err
	}
	defer far.Close()
	null, err := os.Open(os.DevNull)
	if err != nil {
		near.Close()
		return err
	}
	defer null.Close()
	h.spawnerPID, err = syscall.ForkExec("/proc/self/exe", h.spawnerArgs, &syscall.ProcAttr{
		Dir:   "/",
		Env:   []string{"GOMAXPROCS=1", EnvProcesses + "=" + os.Getenv(EnvProcesses), EnvSpawnFilter + "=" + os.Getenv(EnvSpawnFilter)},
		Files: []uintptr{null.Fd(), null.Fd(), null.Fd(), spawnerFD: far.Fd()},
	})
	if err != nil {
		near.Close()
		return err
	}
	far.Close() // or the spawner's end would go unnoticed
	h.spawner = wire.NewStream(near)
	return h.guardSpawner()
}

func (h *namespaceHost) guardSpawner() error {
	if h.guard == nil {
		return nil
	}
	_ = h.spawner.SetDeadline(time.Now().Add(spawnTimeout))
	calls, err := h.spawner.ReceiveFile()
	if err != nil {
		h.killSpawner()
		return fmt.Errorf("it could not put a filter on execve: %w", err)
	}
	go h.guard(newListener(calls))
	return nil
}

func (h *namespaceHost) killSpawner() {
	_ = syscall.Kill(h.spawnerPID, syscall.SIGKILL)
	h.forgetSpawner()
}

func (h *namespaceHost) forgetSpawner() {
	h.spawner.Close()
	h.spawner, h.spawnerPID = nil, 0
}
