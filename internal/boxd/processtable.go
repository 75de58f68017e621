package boxd

import (
	"strconv"
	"sync"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

const (
	// keptProcesses is how many ended processes stay readable.
	keptProcesses = 128
	// collectGrace keeps a few more for a moment, so that in a burst of commands
	// none is forgotten before its caller has read the result.
	collectGrace = 10 * time.Second
	maxEnded     = 8 * keptProcesses
)

// processTable knows the running commands, the latest that ended, and each service's latest run.
type processTable struct {
	mu      sync.Mutex // guards all below
	lastID  int64
	lastTag Tag
	byID    map[string]*process
	ended   []endedProcess // oldest first
}

type endedProcess struct {
	id string
	at time.Time
}

func newProcessTable() *processTable {
	// Counting from the clock keeps ids apart from those of the box's earlier daemons.
	return &processTable{lastID: time.Now().UnixMicro(), byID: map[string]*process{}}
}

func (t *processTable) nextID() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastID++
	return strconv.FormatInt(t.lastID, 36)
}

func (t *processTable) nextTag() Tag {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastTag += 1 << lineageBits
	return t.lastTag
}

// blame adds a denial to the command that a tag belongs to, if that is still known.
func (t *processTable) blame(tag Tag, denial wire.Denial) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.byID {
		if p.tag != 0 && p.tag.command() == tag.command() {
			p.blame(denial)
		}
	}
}

// add puts p in place of any process with its id, as a service's earlier run has.
func (t *processTable) add(p *process) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drop(p.id)
	t.byID[p.id] = p
}

func (t *processTable) forget(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drop(id)
}

func (t *processTable) drop(id string) {
	if p, ok := t.byID[id]; ok {
		p.stdout.log.Discard()
		p.stderr.log.Discard()
		delete(t.byID, id)
	}
}

func (t *processTable) find(id string) (*process, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p, ok := t.byID[id]; ok {
		return p, nil
	}
	return nil, wire.NotFound.Errorf("the box has no command %q; it keeps the latest %d that ended", id, keptProcesses)
}

// retire notes that p has ended, and forgets the oldest of those that have.
func (t *processTable) retire(p *process) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = append(t.ended, endedProcess{p.id, time.Now()})
	for len(t.ended) > maxEnded || len(t.ended) > keptProcesses && time.Since(t.ended[0].at) > collectGrace {
		t.drop(t.ended[0].id)
		t.ended = t.ended[1:]
	}
}
