package workcopy

import "golang.org/x/sys/unix"

// clone makes a file that shares the blocks of an open one, or leaves nothing.
func (d dir) clone(from int, name string) error {
	to, err := d.open(name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer unix.Close(to)
	if err = unix.IoctlFileClone(to, from); err != nil {
		_ = unix.Unlinkat(d.fd, name, 0) // if it stays, making the file another way says so
	}
	return err
}
