package local

import (
	"encoding/json"
	"fmt"
	"math"
	"sync"

	"github.com/boxgate/boxgate/internal/boxd"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

const notImplemented = seccomp.ActionErrno | seccomp.Action(unix.ENOSYS)

// boxPolicy closes the parts of the kernel that namespaces do not divide, or
// that a process without capabilities could use to gain some. The rest of what
// is dangerous needs a capability, and a box has none.
var boxPolicy = seccomp.Policy{
	DefaultAction: seccomp.ActionAllow,
	Syscalls: []seccomp.SyscallGroup{{
		// A filter cannot see these calls' arguments. Programs fall back to ones that it can.
		Action: notImplemented,
		Names:  []string{"clone3", "io_uring_setup", "io_uring_enter", "io_uring_register"},
	}, {
		Action: seccomp.ActionErrno,
		Names: []string{
			"setns", "mount", "umount2", "pivot_root", "open_tree", "move_mount", "fsopen", "fspick",
			"add_key", "keyctl", "request_key", "bpf", "perf_event_open", "userfaultfd",
			"open_by_handle_at", "syslog", "kexec_load", "init_module", "finit_module",
		},
	}, {
		Action: seccomp.ActionErrno,
		NamesWithCondtions: []seccomp.NameWithConditions{
			{Name: "clone", Conditions: newUserNamespace},
			{Name: "unshare", Conditions: newUserNamespace},
			// Other families are rarely used, and vsock reaches past a network namespace.
			{Name: "socket", Conditions: seccomp.ArgumentConditions{
				{Operation: seccomp.NotEqual, Value: unix.AF_UNIX},
				{Operation: seccomp.NotEqual, Value: unix.AF_INET},
				{Operation: seccomp.NotEqual, Value: unix.AF_INET6},
				{Operation: seccomp.NotEqual, Value: unix.AF_NETLINK},
			}},
		},
	}},
}

var newUserNamespace = seccomp.ArgumentConditions{{Operation: seccomp.BitsSet, Value: unix.CLONE_NEWUSER}}

// spawnPolicy is for commands alone. It has boxd asked about each program that
// they start, and keeps them from hiding their memory or their ancestry from it.
var spawnPolicy = seccomp.Policy{
	DefaultAction: seccomp.ActionAllow,
	Syscalls: []seccomp.SyscallGroup{{
		Action: seccomp.ActionUserNotify,
		Names:  []string{"execve", "execveat"},
		NamesWithCondtions: []seccomp.NameWithConditions{
			{Name: "prctl", Conditions: seccomp.ArgumentConditions{
				{Argument: 0, Operation: seccomp.Equal, Value: unix.PR_SET_DUMPABLE},
				{Argument: 1, Operation: seccomp.Equal, Value: 0},
			}},
		},
	}, {
		Action: seccomp.ActionErrno,
		NamesWithCondtions: []seccomp.NameWithConditions{
			{Name: "setrlimit", Conditions: isTagLimit(0)},
			{Name: "prlimit64", Conditions: append(isTagLimit(1), seccomp.Condition{Argument: 2, Operation: seccomp.NotEqual, Value: 0})},
		},
	}},
}

// isTagLimit looks at the low half alone, as the kernel does.
func isTagLimit(argument uint32) seccomp.ArgumentConditions {
	conditions := seccomp.ArgumentConditions{{Argument: argument, Operation: seccomp.BitsNotSet, Value: math.MaxUint32 &^ boxd.TagLimit}}
	for bit := uint64(1); bit <= boxd.TagLimit; bit <<= 1 {
		if boxd.TagLimit&bit != 0 {
			conditions = append(conditions, seccomp.Condition{Argument: argument, Operation: seccomp.BitsSet, Value: bit})
		}
	}
	return conditions
}

// The filters are assembled here, since the library's tables would add to every boxd's memory.
var (
	syscallFilter = sync.OnceValues(func() ([]unix.SockFilter, error) { return assemble(boxPolicy) })
	spawnFilter   = sync.OnceValues(func() ([]byte, error) {
		filter, err := assemble(spawnPolicy)
		if err != nil {
			return nil, err
		}
		return json.Marshal(filter)
	})
)

func assemble(rules seccomp.Policy) ([]unix.SockFilter, error) {
	native, err := arch.GetInfo("")
	if err != nil {
		return nil, err
	}
	policy, err := rules.Assemble()
	if err != nil {
		return nil, fmt.Errorf("assembling the seccomp filter: %w", err)
	}
	// The library would allow every call of another architecture, such as i386 on amd64.
	const archOffset = 4
	program, err := bpf.Assemble(append([]bpf.Instruction{
		bpf.LoadAbsolute{Off: archOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(native.ID), SkipTrue: 1},
		bpf.RetConstant{Val: uint32(notImplemented)},
	}, policy...))
	filter := make([]unix.SockFilter, len(program))
	for i, op := range program {
		filter[i] = unix.SockFilter{Code: op.Op, Jt: op.Jt, Jf: op.Jf, K: op.K}
	}
	return filter, err
}
