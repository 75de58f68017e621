package boxd

import (
	"cmp"
	"maps"
	"slices"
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
	byTag   map[Tag]*process // with those that are being started
	ended   []endedProcess   // oldest first
}

type endedProcess struct {
	*process
	at time.Time
}

func newProcessTable() *processTable {
	// Counting from the clock keeps ids apart from those of the box's earlier daemons.
	return &processTable{lastID: time.Now().UnixMicro(), byID: map[string]*process{}, byTag: map[Tag]*process{}}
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
	if p, ok := t.byTag[tag.command()]; ok {
		p.blame(denial)
	}
}

// expect makes p known by its tag before it has started.
func (t *processTable) expect(p *process) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byTag[p.tag.command()] = p
}

// unexpect undoes that, unless p has been added.
func (t *processTable) unexpect(p *process) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID[p.about.ID] != p {
		delete(t.byTag, p.tag.command())
	}
}

// add puts p in place of any process with its id, as a service's earlier run has.
func (t *processTable) add(p *process) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drop(p.about.ID)
	t.byID[p.about.ID] = p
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
		delete(t.byTag, p.tag.command())
	}
}

// all returns the processes, oldest first.
func (t *processTable) all() []*process {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.SortedFunc(maps.Values(t.byID), func(a, b *process) int { return cmp.Compare(a.tag, b.tag) })
}

// find takes an id, or else the number of the latest process that had it.
func (t *processTable) find(id string) (*process, error) {
	t.mu.Lock()
	p, ok := t.byID[id]
	if t.mu.Unlock(); ok {
		return p, nil
	}
	if pid, err := strconv.Atoi(id); err == nil {
		for _, p := range slices.Backward(t.all()) {
			if p.pid == pid {
				return p, nil
			}
		}
	}
	return nil, wire.NotFound.Errorf("the box has no command %q; it keeps the latest %d that ended", id, keptProcesses)
}

// retire notes that p has ended, and forgets the oldest of those that have.
func (t *processTable) retire(p *process) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = append(t.ended, endedProcess{p, time.Now()})
	for len(t.ended) > maxEnded || len(t.ended) > keptProcesses && time.Since(t.ended[0].at) > collectGrace {
		if oldest := t.ended[0].process; t.byID[oldest.about.ID] == oldest { // else another has taken its place
			t.drop(oldest.about.ID)
		}
		t.ended[0], t.ended = endedProcess{}, t.ended[1:]
	}
}
