package local

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"strings"
	"sync"

	"github.com/boxgate/boxgate/internal/runtime/local/enter"
	"github.com/boxgate/boxgate/internal/tree"
)

const (
	// The range above the one that systemd gives to containers, which nothing allocates from.
	firstHostID = 0x7000_0000
	hostIDs     = 0x0800_0000
	nobody      = 65534
)

func privileged() bool { return os.Geteuid() == 0 }

// hasEveryID is false in a container with a user namespace of its own.
var hasEveryID = sync.OnceValue(func() bool {
	idMap, _ := os.ReadFile("/proc/self/uid_map")
	return strings.Contains(string(idMap), "4294967295")
})

// ownerOf returns who a box is on the host, which is never root. Isolation
// comes from the namespaces, so two boxes that share a user are still apart.
func ownerOf(id string) tree.Owner {
	switch {
	case !privileged():
		return tree.Owner{UID: os.Geteuid(), GID: os.Getegid()}
	case !hasEveryID():
		return tree.Owner{UID: nobody, GID: nobody}
	}
	hostID := firstHostID + int(crc32.ChecksumIEEE([]byte(id))%hostIDs)
	return tree.Owner{UID: hostID, GID: hostID}
}

// mapUser makes owner the only user and group of the process's user namespace.
func mapUser(pid int, owner tree.Owner) error {
	write := func(name, content string) error {
		return os.WriteFile(fmt.Sprintf("/proc/%d/%s", pid, name), []byte(content), 0)
	}
	if !privileged() {
		if err := write("setgroups", "deny"); err != nil {
			return err
		}
	}
	return errors.Join(
		write("uid_map", fmt.Sprintf("%d %d 1", enter.UserID, owner.UID)),
		write("gid_map", fmt.Sprintf("%d %d 1", enter.UserID, owner.GID)),
	)
}
