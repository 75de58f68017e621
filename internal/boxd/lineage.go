package boxd

import (
	"slices"
	"strings"
	"sync"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

// A Tag is a number that a process passes to all that descends from it, also
// through new sessions and lost parents. It names the command and a lineage.
type Tag uint64

const (
	lineageBits     = 24
	lineageMask Tag = 1<<lineageBits - 1
	// launching marks the one process that is about to become a command's shell.
	launching Tag = 1 << 62
)

// command returns the part that is the same for all of a command's processes.
func (t Tag) command() Tag { return t &^ lineageMask &^ launching }

// lineages numbers each different lineage. There are few: one for each actor, and each set of approvals.
type lineages struct {
	mu      sync.Mutex // guards all below
	all     []wire.Lineage
	numbers map[string]Tag
}

func (l *lineages) of(t Tag) wire.Lineage {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := t & lineageMask; i < Tag(len(l.all)) {
		return l.all[i]
	}
	return wire.Lineage{}
}

// tag returns the tag of a command's processes that have a lineage.
func (l *lineages) tag(command Tag, lineage wire.Lineage) Tag {
	key := strings.Join(slices.Concat([]string{lineage.Clearance}, lineage.Marks), "\x00")
	l.mu.Lock()
	defer l.mu.Unlock()
	number, known := l.numbers[key]
	if !known {
		number = min(Tag(len(l.all)), lineageMask)
		l.all, l.numbers[key] = append(l.all, lineage), number
	}
	return command.command() | number
}
