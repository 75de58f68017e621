package boxd

import (
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// installFilter puts a seccomp filter on this process and all that it starts,
// and returns where the calls that it holds up are announced.
func installFilter(filter []unix.SockFilter) (*os.File, error) {
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	install := func(flags uintptr) (uintptr, syscall.Errno) {
		flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
		return fd, errno
	}
	// No program expects EINTR of execve. Linux before 5.19 cannot spare it that.
	fd, errno := install(unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errno == unix.EINVAL {
		fd, errno = install(0)
	}
	if errno != 0 {
		return nil, os.NewSyscallError("seccomp", errno)
	}
	return os.NewFile(fd, "seccomp listener"), nil
}

const burstGap = 5 * time.Millisecond

// A listener announces the system calls that a filter holds up.
type listener struct{ *os.File }

func newListener(f *os.File) listener {
	l := listener{f}
	// From Linux 6.6, the caller and the listener then take turns on one processor.
	_ = unix.IoctlSetInt(int(l.Fd()), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	return l
}

// A call is a system call that waits for its answer: the kernel's struct seccomp_notif.
type call struct {
	id     uint64
	pid    uint32
	_      uint32
	number int32
	_      uint32
	_      uint64
	args   [6]uint64
}

// ioctl never blocks for long: next has seen that a call is there.
func (l listener) ioctl(request uintptr, arg unsafe.Pointer) (errno syscall.Errno) {
	raw, _ := l.SyscallConn() // fails only for a nil file
	errno = unix.EBADF
	_ = raw.Control(func(fd uintptr) {
		for errno = unix.EINTR; errno == unix.EINTR; {
			_, _, errno = unix.RawSyscall(unix.SYS_IOCTL, fd, request, uintptr(arg))
		}
	})
	return errno
}

// next waits for a call. It reports false once no process has the filter.
func (l listener) next() (c call, ok bool) {
	for {
		// Spawns come in bursts. While one lasts Go is not told that this thread
		// waits, or its monitor would be woken for each, and cost more than the ruling.
		ready, burst := [1]unix.PollFd{{Fd: int32(l.Fd()), Events: unix.POLLIN}}, unix.NsecToTimespec(int64(burstGap))
		_, _, _ = unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&ready)), 1, uintptr(unsafe.Pointer(&burst)), 0, 0, 0)
		for ready[0].Revents == 0 {
			_, _ = unix.Poll(ready[:], -1) // a signal may interrupt it
		}
		if ready[0].Revents&unix.POLLIN == 0 {
			return c, false
		}
		if l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c)) == 0 { // else its caller has just been killed
			return c, true
		}
	}
}

// waits reports whether the call's process is still there.
func (l listener) waits(c call) bool {
	return l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)) == 0
}

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	error int32
	flags uint32
}

// allow lets the kernel carry the call out.
func (l listener) allow(c call) {
	_ = l.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response{id: c.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}))
}

// end has the call return an error, or zero, with nothing done.
func (l listener) end(c call, errno syscall.Errno) {
	_ = l.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response{id: c.id, error: -int32(errno)}))
}
