package workcopy

import "golang.org/x/sys/unix"

// clone makes a file that shares the blocks of an open one, or leaves nothing.
func (d dir) clone(from int, name string) error {
	if err := unix.Fclonefileat(from, d.fd, name, unix.CLONE_NOOWNERCOPY); err != nil {
		return err
	}
	// The clone has the file's flags and mode, which may lock it.
	_ = unix.Chflags(d.join(name), 0) // if it stays locked, the next step says so
	return d.chmod(name, 0o600)
}
