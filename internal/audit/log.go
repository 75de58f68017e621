// Package audit keeps the policies' verdicts. It is bounded for each box and
// kind of verdict apart, so that a flood of one pushes out no other.
package audit

import (
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

const (
	writeEvery = time.Second
	// laneLife is how long a quiet lane stays in memory.
	laneLife = 10 * time.Minute
)

// A Store keeps entries until they expire. A write is on disk when it returns.
type Store interface {
	LastAuditSeq() (uint64, error)
	// AuditLane returns the numbers of a box's entries in one lane, oldest first.
	AuditLane(team, box, lane string) ([]uint64, error)
	PutAudit(added []Row, dropped []Place, expires time.Time) error
	// ScanAudit visits a team's entries, or one box's, from the one after q.After, until visit returns false.
	ScanAudit(team string, q Query, visit func(Entry) bool) error
}

// A Row is an entry, and the name of its lane.
type Row struct {
	*Entry
	Lane string
}

// A Place is where an entry is stored.
type Place struct {
	Team, Box string
	Seq       uint64
}

// A Log is the audit log of every team.
type Log struct {
	store Store
	log   *slog.Logger
	keep  atomic.Int64

	mu      sync.Mutex // guards lanes and pending
	lanes   map[laneKey]*lane
	pending []pendingEntry

	writing sync.Mutex // orders writes; guards seq
	seq     uint64

	closing chan struct{}
	writer  sync.WaitGroup
}

type pendingEntry struct {
	*Entry
	lane *lane
}

// Open returns the log in store. Call [Log.KeepFor] before recording anything.
func Open(store Store, log *slog.Logger) (*Log, error) {
	seq, err := store.LastAuditSeq()
	if err != nil {
		return nil, fmt.Errorf("reading the audit log: %w", err)
	}
	l := &Log{store: store, log: log, seq: seq, lanes: map[laneKey]*lane{}, closing: make(chan struct{})}
	l.writer.Go(func() {
		for ticks := time.Tick(writeEvery); ; {
			select {
			case <-ticks:
				l.flush()
				l.renewLanes()
			case <-l.closing:
				l.flush()
				return
			}
		}
	})
	return l, nil
}

// KeepFor sets how long new entries are kept.
func (l *Log) KeepFor(keep time.Duration) { l.keep.Store(int64(keep)) }

// Close writes what is pending.
func (l *Log) Close() {
	close(l.closing)
	l.writer.Wait()
}

// Record adds a verdict. One that is not routine is on disk when it returns,
// unless it is part of a flood. Any other follows within a second.
func (l *Log) Record(v Verdict) {
	if l.repeat(&v) {
		return
	}
	v.Input, v.Command, v.Reason = Clip(v.Input, maxText), Clip(v.Command, maxText), Clip(v.Reason, maxText)
	l.mu.Lock()
	lane := l.lanes[laneOf(&v)]
	if lane == nil {
		lane = newLane(&v)
		l.lanes[lane.laneKey] = lane
	}
	added, inRate := lane.add(v)
	if added != nil {
		l.pending = append(l.pending, pendingEntry{added, lane})
	}
	l.mu.Unlock()
	if inRate && !v.routine() {
		l.flush()
	}
}

// repeat counts a verdict that is the same as the last new one, with no hashing.
func (l *Log) repeat(v *Verdict) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := len(l.pending) - 1
	if last < 0 || l.pending[last].Verdict != *v {
		return false
	}
	l.pending[last].Count++
	return true
}

func (l *Log) flush() {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	pending := l.pending
	l.pending = nil
	for _, p := range pending {
		clear(p.lane.pending)
	}
	l.mu.Unlock()
	if err := l.write(pending); err != nil {
		l.log.Error("entries of the audit log were lost", "entries", len(pending), "error", err)
	}
}

func (l *Log) write(pending []pendingEntry) (err error) {
	var added []Row
	var dropped []Place
	for _, p := range pending {
		if !p.lane.loaded {
			if p.lane.stored, err = l.store.AuditLane(p.Team, p.Box, p.lane.name()); err != nil {
				return err
			}
			p.lane.loaded = true
		}
		l.seq++
		p.Seq = l.seq
		added, dropped = append(added, Row{p.Entry, p.lane.name()}), append(dropped, p.lane.push(p.Seq)...)
	}
	return l.store.PutAudit(added, dropped, time.Now().Add(time.Duration(l.keep.Load())))
}

// renewLanes begins another second for each lane, and forgets those that have long been quiet.
func (l *Log) renewLanes() {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.lanes, func(_ laneKey, lane *lane) bool {
		lane.overRate = 0
		return time.Since(lane.lastUsed) > laneLife
	})
}
