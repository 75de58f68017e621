package boxd

import (
	"os"

	"golang.org/x/sys/unix"
)

// TagLimit is where a process has its [Tag]. Limits are inherited, another
// process can read and set them, and Linux has not enforced this one since 2.4.
const TagLimit = unix.RLIMIT_LOCKS

// tagOf returns zero for a process that has ended.
func tagOf(pid int) Tag {
	var limit unix.Rlimit
	_ = unix.Prlimit(pid, TagLimit, nil, &limit)
	return Tag(limit.Cur)
}

func setTag(pid int, tag Tag) error {
	return os.NewSyscallError("prlimit", unix.Prlimit(pid, TagLimit, &unix.Rlimit{Cur: uint64(tag), Max: unix.RLIM_INFINITY}, nil))
}
