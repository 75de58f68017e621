package space

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/runes"
)

// A State is where a space is in its life.
type State string

// The states.
const (
	Provisioning State = "provisioning"
	Ready        State = "ready"
	Failed       State = "failed"
	Removing     State = "removing"
	Removed      State = "removed" // it stays so while its unpushed work is kept
)

// A Record is what is stored of a space. One that has been handed out is never changed.
type Record struct {
	ID        string        `json:"id"`
	Team      string        `json:"team"`
	Name      string        `json:"name"`
	State     State         `json:"state"`
	BoxID     string        `json:"boxId"`              // its latest, or the one that it will have
	FirstBox  *box.Draft    `json:"firstBox,omitempty"` // until it has been made
	Checkouts []Checkout    `json:"checkouts"`
	Base      string        `json:"base,omitempty"`
	Restores  string        `json:"restores,omitempty"` // the space whose kept work it begins with
	Trial     *Trial        `json:"trial,omitempty"`
	Entered   bool          `json:"entered,omitempty"` // it may have an agent's work that is nowhere else
	Failure   *Failure      `json:"failure,omitempty"`
	Ending    string        `json:"ending,omitempty"` // why it is to go
	Kept      *Kept         `json:"kept,omitempty"`
	CreatedAt time.Time     `json:"createdAt"`
	LastUsed  time.Duration `json:"lastUsed"` // uptime; as of its last box's stop
}

// A Checkout is one repo in a space.
type Checkout struct {
	RepoID string `json:"repoId"`
	Name   string `json:"name"`
	Branch string `json:"branch"`
	Origin string `json:"origin,omitempty"`
	Start  string `json:"start,omitempty"` // the commit that it began at, once it exists
	// ClearedUp says that its archive script has run, or that it has none.
	ClearedUp bool `json:"clearedUp,omitempty"`
}

// A Trial makes a space the test of one script. Such a space has no box, and is in no list.
type Trial struct {
	Kind   Kind   `json:"kind"`
	Script string `json:"script"`
	Author string `json:"author"`
}

// A Failure is why a space is not ready.
type Failure struct {
	Reason string `json:"reason"`
	Output string `json:"output" doc:"The tail of the script's"`
}

// Brief returns the failure with less of its output.
func (f *Failure) Brief() *Failure {
	const shown = 4 << 10
	return &Failure{f.Reason, string(runes.TrimStart([]byte(f.Output[max(0, len(f.Output)-shown):])))}
}

// Kept is the unpushed work of a space that was removed.
type Kept struct {
	Reason    string    `json:"reason" doc:"Why the space was removed"`
	RemovedAt time.Time `json:"removedAt"`
	Bytes     int64     `json:"bytes"`
}

type space struct {
	store  Store
	record atomic.Pointer[Record]
	// working is held by whatever makes, enters or destroys the checkouts.
	working sync.Mutex
	tending atomic.Bool // the sweeper has work running for it

	mu      sync.Mutex // orders changes to record, across the disk write; guards all below
	changed chan struct{}
	abort   context.CancelFunc // of its provisioning
	gone    bool
}

func (s *space) load() *Record { return s.record.Load() }

// update applies change to a copy of the record, stores the copy, and publishes it.
func (s *space) update(change func(*Record) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := *s.load()
	if s.gone {
		return errNoSpace(next.ID)
	}
	next.Checkouts = slices.Clone(next.Checkouts)
	if err := change(&next); err != nil {
		return err
	}
	if err := s.store.PutSpace(next); err != nil {
		return err
	}
	s.record.Store(&next)
	close(s.changed)
	s.changed = make(chan struct{})
	return nil
}

func (s *space) set(change func(*Record)) error {
	return s.update(func(r *Record) error { change(r); return nil })
}

func (s *space) fail(failure *Failure) error {
	return s.set(func(r *Record) { r.State, r.Failure = Failed, failure })
}

// addSpace's caller holds y.mu.
func (y *Yard) addSpace(record Record) *space {
	s := &space{store: y.Store, changed: make(chan struct{}), abort: func() {}}
	s.record.Store(&record)
	y.spaces[record.ID] = s
	return s
}

// forget deletes the record of a space that has no files left.
func (y *Yard) forget(s *space) error {
	y.mu.Lock()
	defer y.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := y.Store.DeleteSpace(s.load().ID); err != nil {
		return err
	}
	delete(y.spaces, s.load().ID)
	s.gone = true
	return nil
}

func (y *Yard) spaceByID(id string) *space {
	y.mu.Lock()
	defer y.mu.Unlock()
	return y.spaces[id]
}

func (y *Yard) allSpaces() []*space {
	y.mu.Lock()
	defer y.mu.Unlock()
	return slices.Collect(maps.Values(y.spaces))
}

func errNoSpace(id string) error {
	return problem.NotFound.New("The list of your team's spaces has their ids. With state=removed it has those whose work is kept, of which restore makes a new space.", "there is no space %.40q", id)
}

// find returns a team's space, unless it has been removed.
func (y *Yard) find(team, id string) (*space, error) {
	if s := y.spaceByID(id); s != nil && s.load().Team == team && s.load().State != Removed && s.load().Trial == nil {
		return s, nil
	}
	return nil, errNoSpace(id)
}

// Spaces returns a team's in one state, oldest first. With none named, it leaves out those that were removed.
func (y *Yard) Spaces(team string, state State) (found []*Record) {
	for _, s := range y.allSpaces() {
		if r := s.load(); r.Team == team && r.Trial == nil && (r.State == state || state == "" && r.State != Removed) {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b *Record) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return found
}

// Await returns a space once it is no longer provisioning, or as it is when ctx ends.
func (y *Yard) Await(ctx context.Context, team, id string) (*Record, error) {
	s, err := y.find(team, id)
	for err == nil {
		s.mu.Lock()
		record, changed := s.load(), s.changed
		s.mu.Unlock()
		if record.State != Provisioning || ctx.Err() != nil || y.life.Err() != nil {
			return record, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-y.life.Done():
		}
	}
	return nil, err
}

// CheckReady returns the error for using a space that is not.
func (r *Record) CheckReady() error {
	switch r.State {
	case Ready:
		return nil
	case Provisioning:
		return problem.Conflict.New("Wait for it: GET /v1/spaces/"+r.ID+"?waitSec=300.", "space %s is still being set up", r.ID)
	case Failed:
		return problem.SpaceFailed.New("Once the cause is mended, retry the space. If the request was at fault, remove it and make another.", "%s", strings.TrimSpace(fmt.Sprintf("space %s has failed: %s\n%s", r.ID, r.Failure.Reason, r.Failure.Brief().Output)))
	default:
		return r.errEnding()
	}
}

func (r *Record) errEnding() error {
	return problem.Conflict.New("Start another.", "space %s is being removed: %s", r.ID, r.Ending)
}

// ExplainAbsence returns why the box that a space has named does not exist, or nil if none has.
func (y *Yard) ExplainAbsence(team, boxID string) error {
	for _, r := range y.Spaces(team, "") {
		if r.BoxID == boxID {
			return r.CheckReady()
		}
	}
	return nil
}

// noteLastUse lets a space's idle time outlast its box's record.
func (y *Yard) noteLastUse(b *box.Box) {
	if s := y.spaceByID(b.Space()); s != nil && s.load().BoxID == b.ID() {
		if err := s.set(func(r *Record) { r.LastUsed = b.LastUsed() }); err != nil {
			y.Log.Error("a space's last use was not recorded", "space", b.Space(), "error", err)
		}
	}
}
