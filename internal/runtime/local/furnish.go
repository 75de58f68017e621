package local

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/boxgate/boxgate/internal/tree"
)

// readAsOwner makes what a detached mount's owner owns the box's user's, in that mount alone. Only
// root's boxes need it: an ordinary user's are that user.
func (r *Runtime) readAsOwner(mount *os.File, reader tree.Owner) error {
	var top unix.Stat_t
	if err := unix.Fstat(int(mount.Fd()), &top); err != nil {
		return err
	}
	// The kernel takes the mapping from a user namespace, and only a process can make one. This one waits for a plan.
	holder := &exec.Cmd{Path: r.boxd.path, Args: r.boxd.args, SysProcAttr: &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: int(top.Uid), HostID: reader.UID, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: int(top.Gid), HostID: reader.GID, Size: 1}},
	}}
	if _, err := holder.StdinPipe(); err != nil {
		return err
	}
	if err := holder.Start(); err != nil {
		return err
	}
	defer func() { _ = errors.Join(holder.Process.Kill(), holder.Wait()) }()
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", holder.Process.Pid))
	if err != nil {
		return err
	}
	defer namespace.Close()
	err = unix.MountSetattr(int(mount.Fd()), "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(namespace.Fd())})
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EPERM) {
		return nil // its file system cannot, so the box reads what anyone may
	}
	return os.NewSyscallError("mount_setattr", err)
}
