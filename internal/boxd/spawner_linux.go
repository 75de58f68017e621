package boxd

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"runtime/debug"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

// SpawnerPart is the argument that makes the boxd executable call [Spawner].
const SpawnerPart = "spawner"

// spawnerFD is the spawner's connection to boxd.
const spawnerFD = 3

type spawnResult struct {
	PID   int
	Errno syscall.Errno
}

// Spawner starts programs for boxd until boxd goes away.
//
// It is a process of its own so that it can carry what commands must inherit
// and boxd must not. It keeps no state: the programs become boxd's children, so
// a spawner that was killed is simply replaced.
func Spawner() error {
	// Under memory pressure the kernel should take commands, not boxd.
	if err := os.WriteFile("/proc/self/oom_score_adj", []byte("500"), 0); err != nil && !errors.Is(err, os.ErrPermission) {
		return err
	}
	if err := shield(); err != nil {
		return err
	}
	debug.SetGCPercent(gcPercent)
	if limit, err := strconv.ParseUint(os.Getenv(EnvProcesses), 10, 64); err == nil {
		if err := lowerLimit(unix.RLIMIT_NPROC, limit); err != nil {
			return err
		}
	}
	inherited := os.NewFile(spawnerFD, "boxd")
	conn, err := net.FileConn(inherited)
	if err != nil {
		return err
	}
	inherited.Close()
	stream := wire.NewStream(conn)
	if err := filterSpawns(stream); err != nil {
		return err
	}
	for {
		if err := spawnNext(stream); errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// filterSpawns hands boxd every execve of this process's descendants, if the runtime asks for that.
func filterSpawns(boxd *wire.Stream) error {
	encoded := os.Getenv(EnvSpawnFilter)
	if encoded == "" {
		return nil
	}
	var filter []unix.SockFilter
	if err := json.Unmarshal([]byte(encoded), &filter); err != nil {
		return err
	}
	calls, err := installFilter(filter)
	if err != nil {
		return err
	}
	defer calls.Close()
	return boxd.SendFile(calls)
}

func lowerLimit(resource int, limit uint64) error {
	var current unix.Rlimit
	if err := unix.Getrlimit(resource, &current); err != nil {
		return os.NewSyscallError("getrlimit", err)
	}
	limit = min(limit, current.Max)
	return os.NewSyscallError("setrlimit", unix.Setrlimit(resource, &unix.Rlimit{Cur: limit, Max: limit}))
}

func spawnNext(stream *wire.Stream) error {
	var program Program
	if err := stream.Receive(&program); err != nil {
		return err
	}
	var stdio []uintptr
	for range 3 {
		f, err := stream.ReceiveFile()
		if err != nil {
			return err
		}
		defer f.Close()
		stdio = append(stdio, f.Fd())
	}
	pid, err := syscall.ForkExec(program.Path, program.Args, &syscall.ProcAttr{
		Dir: program.Dir, Env: program.Env, Files: stdio,
		Sys: &syscall.SysProcAttr{Setsid: true, Setctty: program.Terminal, Cloneflags: unix.CLONE_PARENT},
	})
	result := spawnResult{PID: pid}
	result.Errno, _ = errors.AsType[syscall.Errno](err)
	return stream.Send(result)
}
