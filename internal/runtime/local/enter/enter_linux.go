package enter

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Run reads a plan from standard input, carries it out, and replaces this
// process with boxd, started with args. It returns only if that fails.
func Run(args []string) error {
	if os.Getpid() != 1 {
		return errors.New("only the gateway can start a box")
	}
	// Credentials and filters belong to a thread, and exec keeps only the one that calls it.
	runtime.LockOSThread()
	unix.Umask(0o022)

	var plan Plan
	if err := json.NewDecoder(os.Stdin).Decode(&plan); err != nil {
		return fmt.Errorf("reading the plan: %w", err)
	}
	trees, err := plan.openTrees()
	if err != nil {
		return err
	}
	for _, step := range []struct {
		name string
		run  func() error
	}{
		{"becoming the box's user", plan.becomeUser},
		{"building the file system", func() error { return plan.buildRoot(trees) }},
		{"setting the host name", func() error { return unix.Sethostname([]byte(plan.Hostname)) }},
		{"starting the loopback interface", raiseLoopback},
		{"closing descriptors", closeInherited},
		{"dropping privileges", plan.dropPrivileges},
	} {
		if err := step.run(); err != nil {
			return fmt.Errorf("%s: %w", step.name, err)
		}
	}
	return &os.PathError{Op: "exec", Path: Executable, Err: unix.Exec(Executable, args, plan.Env)}
}

// becomeUser leaves the host's root behind. Capabilities stay, since they are
// lost only on leaving a namespace's own root, and this namespace has none.
func (p *Plan) becomeUser() error {
	if !p.Privileged {
		return nil
	}
	for _, call := range [][2]uintptr{{unix.SYS_SETGROUPS, 0}, {unix.SYS_SETGID, UserID}, {unix.SYS_SETUID, UserID}} {
		if _, _, errno := unix.RawSyscall(call[0], call[1], 0, 0); errno != 0 {
			return errno
		}
	}
	return nil
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// closeInherited also catches what the gateway itself inherited by accident.
func closeInherited() error {
	return unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
}

func (p *Plan) dropPrivileges() error {
	for capability := uintptr(0); ; capability++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break // past the last one that this kernel knows
		} else if err != nil {
			return err
		}
	}
	var none [2]unix.CapUserData
	filter := unix.SockFprog{Len: uint16(len(p.Filter)), Filter: &p.Filter[0]}
	err := errors.Join(
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
	)
	if err != nil {
		return err
	}
	if _, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&filter))); errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	return nil
}
