// Package enter is the first thing that runs in a local box's namespaces. It
// builds the box's view of the system, gives up every privilege, and becomes boxd.
//
// It runs inside the boxd executable, so it decides nothing: the gateway sends
// it a [Plan].
package enter

import (
	"os"

	"golang.org/x/sys/unix"
)

const (
	// Part is the argument that makes the boxd executable call [Run].
	Part = "enter"
	// UserID is the user and group of everything in a box, as the box sees it.
	UserID = 1000
	// Executable is where the plan must put boxd. Running it from a read-only
	// mount keeps a box from reaching the host's copy through /proc.
	Executable = "/.boxgate/boxd"
	// FirstTreeFD is the descriptor of the first tree that a privileged gateway passes.
	FirstTreeFD = 4
)

// A Plan describes a box from the inside.
type Plan struct {
	Hostname string
	Mounts   []Mount           // parents before what lies in them
	Files    map[string]string // contents by path
	Links    map[string]string // targets by path
	Filter   []unix.SockFilter
	Env      []string
	// Privileged says that the gateway is root. It has then opened the mounts'
	// sources itself, since the box's user may not be able to reach them.
	Privileged bool
}

// A Mount puts something of the host's at a path in the box.
type Mount struct {
	Kind   MountKind
	Source string
	Target string
	// AsOwner asks a privileged gateway to let the box read what the source's owner may.
	AsOwner bool `json:"-"`
}

// A MountKind says what a box may do with a mount.
type MountKind int

// The kinds of mount.
const (
	ReadOnly MountKind = iota
	Writable
	Device
	// Cover has no source. It hides the target under an empty directory.
	Cover
	// Private has no target. It is boxd's working directory, and no path leads to it.
	Private
)

// OpenTree returns a detached copy of the mount's source, restricted as its kind asks.
func (m Mount) OpenTree() (*os.File, error) {
	fd, err := unix.OpenTree(unix.AT_FDCWD, m.Source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return nil, &os.PathError{Op: "open_tree", Path: m.Source, Err: err}
	}
	tree := os.NewFile(uintptr(fd), m.Source)
	// Private, so that what the box mounts on top never shows on the host.
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID, Propagation: unix.MS_PRIVATE}
	if m.Kind != Writable {
		attr.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	if m.Kind != Device {
		attr.Attr_set |= unix.MOUNT_ATTR_NODEV
	}
	if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attr); err != nil {
		tree.Close()
		return nil, &os.PathError{Op: "mount_setattr", Path: m.Source, Err: err}
	}
	return tree, nil
}
