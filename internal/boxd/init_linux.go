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
)

// gcPercent keeps garbage to 1 MB. By default each process of each box would hold 4.
const gcPercent = 25

// Init runs the daemon as the first process of a PID namespace. spawnerArgs
// starts this same program so that it calls [Spawner].
func Init(spawnerArgs []string) error {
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

	daemon := New(Config{
		Box:    os.Getenv(EnvBox),
		Secret: os.Getenv(EnvSecret),
		Root:   os.Getenv(EnvRoot),
		Env: slices.DeleteFunc(os.Environ(), func(entry string) bool {
			return strings.HasPrefix(entry, "BOXD_") || strings.HasPrefix(entry, "GOMAXPROCS=")
		}),
		Capabilities: []wire.Capability{wire.CanExposePorts, wire.CanPassSockets, wire.CanSuspend},
		Host:         newNamespaceHost(spawnerArgs),
	})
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
