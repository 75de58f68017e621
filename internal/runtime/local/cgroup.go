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
)

const (
	cpuPeriod = 100_000 // microseconds
	// boxdThreads is room above the process limit, so that a box at its limit does not starve boxd.
	boxdThreads = 64
)

// A cgroup is a directory of cgroup v2. The empty one stands for none.
type cgroup string

// delegated is the cgroup that the gateway was started in, if it may make others below it.
var delegated = sync.OnceValue(func() cgroup {
	own := ownCgroup()
	if own == "" || unix.Access(string(own), unix.W_OK) != nil || unix.Access(own.file("cgroup.procs"), unix.W_OK) != nil {
		return ""
	}
	// A cgroup that holds nothing else is the gateway's to arrange. Only one
	// without processes can hand controllers down, so the gateway steps aside.
	if self := strconv.Itoa(os.Getpid()); slices.Equal(own.read("cgroup.procs"), []string{self}) {
		aside := cgroup(own.file("gateway"))
		if os.MkdirAll(string(aside), 0o755) == nil && aside.write("cgroup.procs", self) == nil {
			for _, controller := range []string{"memory", "cpu", "pids"} {
				_ = own.write("cgroup.subtree_control", "+"+controller) // a box's status says which there are
			}
		}
	}
	return own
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
			if group.HierarchyID == 0 && mount.FSType == "cgroup2" && within(mount.Root, group.Path) {
				return cgroup(filepath.Join(mount.MountPoint, strings.TrimPrefix(group.Path, mount.Root)))
			}
		}
	}
	return ""
}

// newCgroup makes a box's cgroup where it can, and returns the limits that will hold.
func newCgroup(id string, want box.Limits) (cgroup, box.Limits, error) {
	inForce := box.Limits{Processes: want.Processes} // the spawner's rlimit holds this one everywhere
	parent := delegated()
	if parent == "" {
		return "", inForce, nil
	}
	group := cgroup(parent.file("boxgate-" + id))
	err := errors.Join(group.remove(), os.Mkdir(string(group), 0o755))
	controllers := group.read("cgroup.controllers")
	if slices.Contains(controllers, "memory") && want.MemoryBytes > 0 {
		err = errors.Join(err, group.write("memory.max", strconv.FormatInt(want.MemoryBytes, 10)))
		_ = group.write("memory.swap.max", "0") // absent where swap is not accounted
		inForce.MemoryBytes = want.MemoryBytes
	}
	if slices.Contains(controllers, "cpu") && want.CPUs > 0 {
		err = errors.Join(err, group.write("cpu.max", fmt.Sprintf("%d %d", int(want.CPUs*cpuPeriod), cpuPeriod)))
		inForce.CPUs = want.CPUs
	}
	if slices.Contains(controllers, "pids") {
		err = errors.Join(err, group.write("pids.max", strconv.Itoa(want.Processes+boxdThreads)))
	}
	if err != nil {
		return "", box.Limits{}, errors.Join(fmt.Errorf("making the box's cgroup: %w", err), group.remove())
	}
	return group, inForce, nil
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
