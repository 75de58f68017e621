package boxd

import (
	"context"
	"errors"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

// The environment variables that a runtime starts boxd with. Commands get the
// rest of boxd's environment, and none of these.
const (
	EnvBox       = "BOXD_BOX"
	EnvSecret    = "BOXD_SECRET"
	EnvGateway   = "BOXD_GATEWAY"   // the path of the gateway's socket
	EnvRoot      = "BOXD_ROOT"      // where relative paths start
	EnvProcesses = "BOXD_PROCESSES" // the most processes and threads that the box may have
	// EnvSpawnFilter turns the check of spawns on. It is a seccomp program, as JSON, that
	// notifies of execve, execveat and PR_SET_DUMPABLE, and lets nothing set [TagLimit].
	EnvSpawnFilter = "BOXD_SPAWN_FILTER"
)

// gcPercent keeps garbage to 1 MB. By default each process of each box would hold 4.
const gcPercent = 25

// Init runs the daemon as the first process of a PID namespace. self is the
// command that runs this same program, less the argument that names its part.
func Init(self []string) error {
	if os.Getpid() != 1 {
		return errors.New("boxd runs as the first process of a box; the gateway starts it")
	}
	if err := shield(); err != nil {
		return err
	}
	debug.SetGCPercent(gcPercent)
	// The kernel drops a box's other signals to its first process, but Go would act on these.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGABRT,
		syscall.SIGSYS, syscall.SIGILL, syscall.SIGTRAP, syscall.SIGSTKFLT, syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGFPE)

	host := &namespaceHost{spawnerArgs: slices.Concat([]string{"boxd"}, self[1:], []string{SpawnerPart})}
	daemon := New(Config{
		Box:    os.Getenv(EnvBox),
		Secret: os.Getenv(EnvSecret),
		Root:   os.Getenv(EnvRoot),
		Env: slices.DeleteFunc(os.Environ(), func(entry string) bool {
			return strings.HasPrefix(entry, "BOXD_") || strings.HasPrefix(entry, "GOMAXPROCS=")
		}),
		Capabilities: []wire.Capability{wire.CanExposePorts, wire.CanPassSockets, wire.CanSuspend, wire.CanUseTools},
		Host:         host,
		Desktop:      true,
	})
	if os.Getenv(EnvSpawnFilter) != "" {
		daemon.Capabilities = append(daemon.Capabilities, wire.CanCheckSpawns)
		host.guard = func(calls listener) {
			(&gate{Daemon: daemon, calls: calls, helper: slices.Concat(self, []string{ConnectPart})}).serve()
		}
	}
	host.start()
	proxy, err := net.Listen("tcp4", ProxyAddress())
	if err != nil {
		return err
	}
	go daemon.serveProxy(proxy.(*net.TCPListener))
	gateway := &net.UnixAddr{Net: "unix", Name: os.Getenv(EnvGateway)}
	return daemon.Run(context.Background(), func() (wire.Session, error) {
		conn, err := net.DialUnix("unix", nil, gateway)
		if err != nil {
			return nil, err
		}
		return wire.NewUnixSession(conn), nil
	})
}

// shield keeps the box's processes, which have the same user, from tracing
// this one or reading its memory, environment and descriptors.
func shield() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
}
