package enter

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// openTrees returns the source of each mount, and nil for a mount without one.
func (p *Plan) openTrees() (trees []*os.File, err error) {
	trees = make([]*os.File, len(p.Mounts))
	passed := uintptr(FirstTreeFD)
	for i, m := range p.Mounts {
		switch {
		case m.Kind == Cover:
		case p.Privileged:
			trees[i] = os.NewFile(passed, m.Source)
			passed++
		default:
			if trees[i], err = m.OpenTree(); err != nil {
				return nil, err
			}
		}
	}
	return trees, nil
}

// buildRoot moves into an empty root first, so that from then on no path or
// symbolic link can lead to the host.
func (p *Plan) buildRoot(trees []*os.File) error {
	if err := leaveHost(); err != nil {
		return err
	}
	err := errors.Join(
		mountNew("devpts", "/dev/pts", unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620,max=256"),
		mountNew("tmpfs", "/dev/shm", unix.MS_NODEV, "mode=1777,size=1g"),
	)
	for path, content := range p.Files {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
	}
	for path, target := range p.Links {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.Symlink(target, path))
	}
	for i, m := range p.Mounts {
		err = errors.Join(err, m.attach(trees[i]))
	}
	return errors.Join(err, unix.MountSetattr(unix.AT_FDCWD, "/", 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
}

func leaveHost() error {
	const stage = "/proc" // any directory will do, and every host has this one
	if err := mountNew("tmpfs", stage, unix.MS_NODEV, "mode=0755,size=1m"); err != nil {
		return err
	}
	// The kernel allows a new /proc only while the host's is still in the namespace.
	if err := mountNew("proc", stage+"/proc", unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return err
	}
	if err := os.Chdir(stage); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return os.NewSyscallError("pivot_root", err)
	}
	return os.NewSyscallError("umount", unix.Unmount(".", unix.MNT_DETACH))
}

func mountNew(fstype, target string, flags uintptr, options string) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	if err := unix.Mount(fstype, target, fstype, flags|unix.MS_NOSUID, options); err != nil {
		return &os.PathError{Op: "mount " + fstype + " on", Path: target, Err: err}
	}
	return nil
}

func (m Mount) attach(tree *os.File) error {
	switch m.Kind {
	case Private:
		return tree.Chdir()
	case Cover:
		if _, err := os.Stat(m.Target); errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
			return nil // it is out of the box's sight already
		}
		return mountNew("tmpfs", m.Target, unix.MS_NODEV|unix.MS_NOEXEC, "mode=0555,size=4k")
	default:
		if err := makeMountPoint(m.Target, tree); err != nil {
			return err
		}
		if err := unix.MoveMount(int(tree.Fd()), "", unix.AT_FDCWD, m.Target, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS); err != nil {
			return &os.PathError{Op: "mount on", Path: m.Target, Err: err}
		}
		return nil
	}
}

func makeMountPoint(path string, tree *os.File) error {
	info, err := tree.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return os.MkdirAll(path, 0o755)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.NewSyscallError("mknod "+path, unix.Mknod(path, unix.S_IFREG, 0))
}
