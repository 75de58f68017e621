package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/hostpath"
)

const (
	cpuPeriod = 100_000 // microseconds
	// boxdThreads is room above the process limit, so that a box at its limit does not starve boxd.
	boxdThreads = 64
	// gatewayCgroup holds the gateway, beside its boxes. The systemd unit names it too.
	gatewayCgroup = "boxgate-gateway"
)

// A cgroup is a directory of cgroup v2. The empty one stands for none.
type cgroup string

// delegated is the cgroup that the gateway was given, if it may make others below it.
var delegated = sync.OnceValue(func() cgroup {
	own := ownCgroup()
	top := cgroup(strings.TrimSuffix(string(own), "/"+gatewayCgroup)) // systemd may have put it aside already
	if top == "" || unix.Access(string(top), unix.W_OK) != nil || unix.Access(top.file("cgroup.procs"), unix.W_OK) != nil {
		return ""
	}
	// A cgroup that holds nothing else is the gateway's to arrange. Only one
	// without processes can hand controllers down, so the gateway steps aside.
	if self := strconv.Itoa(os.Getpid()); slices.Equal(own.read("cgroup.procs"), []string{self}) {
		aside := cgroup(top.file(gatewayCgroup))
		if os.MkdirAll(string(aside), 0o755) == nil && aside.write("cgroup.procs", self) == nil {
			for _, controller := range []string{"memory", "cpu", "pids"} {
				_ = top.write("cgroup.subtree_control", "+"+controller) // a box's status says which there are
			}
		}
	}
	return top
})

func ownCgroup() cgroup {
	self, err := procfs.Self()
	if err != nil {
		return ""
	}
	groups, _ := self.Cgroups()
	mounts, _ := self.MountInfo()
	for _, group := range groups {
		for _, mount := range mounts {
			if group.HierarchyID == 0 && mount.FSType == "cgroup2" && hostpath.Within(mount.Root, group.Path) {
				return cgroup(filepath.Join(mount.MountPoint, strings.TrimPrefix(group.Path, mount.Root)))
			}
		}
	}
	return ""
}

// newCgroup makes a box's cgroup where it can, and returns the limits that will hold.
func newCgroup(id string, want box.Limits) (cgroup, box.Limits, error) {
	parent := delegated()
	if parent == "" {
		return "", box.Limits{Processes: want.Processes}, nil
	}
	group := cgroup(parent.file("boxgate-" + id))
	err := errors.Join(group.remove(), os.Mkdir(string(group), 0o755))
	inForce, limitErr := group.limit(want)
	if err = errors.Join(err, limitErr); err != nil {
		return "", box.Limits{}, errors.Join(fmt.Errorf("making the box's cgroup: %w", err), group.remove())
	}
	return group, inForce, nil
}

// limit sets each limit that the cgroup has a controller for, and returns those that hold.
func (c cgroup) limit(want box.Limits) (inForce box.Limits, err error) {
	controllers := c.read("cgroup.controllers")
	set := func(controller, value string) bool {
		if !slices.Contains(controllers, controller) {
			return false
		}
		writeErr := c.write(controller+".max", value)
		err = errors.Join(err, writeErr)
		return writeErr == nil
	}
	if want.MemoryBytes > 0 && set("memory", strconv.FormatInt(want.MemoryBytes, 10)) {
		_ = c.write("memory.swap.max", "0") // absent where swap is not accounted
		inForce.MemoryBytes = want.MemoryBytes
	}
	if want.CPUs > 0 && set("cpu", fmt.Sprintf("%d %d", int(want.CPUs*cpuPeriod), cpuPeriod)) {
		inForce.CPUs = want.CPUs
	}
	set("pids", strconv.Itoa(want.Processes+boxdThreads))
	inForce.Processes = want.Processes // the spawner's rlimit holds this one everywhere
	return inForce, err
}

// restore sets a running box's limits again, and returns those that hold. A
// cgroup loses them when its controllers go off, as they may between two gateways.
func (c cgroup) restore(had box.Limits) box.Limits {
	if c == "" {
		return had
	}
	delegated()                // switches the controllers on
	inForce, _ := c.limit(had) // the box's status shows what is missing
	return inForce
}

func (c cgroup) file(name string) string { return filepath.Join(string(c), name) }

func (c cgroup) read(name string) []string {
	content, _ := os.ReadFile(c.file(name))
	return strings.Fields(string(content))
}

func (c cgroup) write(name, value string) error { return os.WriteFile(c.file(name), []byte(value), 0) }

func (c cgroup) setFrozen(value string) error {
	if c == "" {
		return errors.ErrUnsupported
	}
	return c.write("cgroup.freeze", value)
}

// remove waits a moment if it must: a process leaves its cgroup slightly after it ends.
func (c cgroup) remove() (err error) {
	for range 200 {
		if err = os.Remove(string(c)); !errors.Is(err, unix.EBUSY) {
			break
		}
		time.Sleep(5 * time.Millisecond)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
