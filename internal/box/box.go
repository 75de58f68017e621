// Package box is the life of a box: starting, freezing, waking and stopping,
// its services and their routes, takeovers, and the work done in it.
package box

import (
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/boxgate/boxgate/internal/problem"
)

// WorkDir is where a box's commands start, and what is archived when it stops.
const WorkDir = "/work"

// A Record is what is stored of a box. One that a [Box] has published is never
// changed: an update publishes a copy.
type Record struct {
	ID         string               `json:"id"`
	Team       string               `json:"team"`
	Name       string               `json:"name,omitempty"`
	Labels     map[string]string    `json:"labels,omitempty"`
	Env        map[string]string    `json:"env,omitempty"`
	Secrets    []string             `json:"secrets,omitempty"`    // by name
	IdleFreeze time.Duration        `json:"idleFreeze,omitempty"` // zero: the gateway's setting
	CreatedAt  time.Time            `json:"createdAt"`
	Restored   string               `json:"restored,omitempty"` // the box whose files it began with
	Root       string               `json:"root,omitempty"`     // see [Root]
	Space      string               `json:"space,omitempty"`
	Job        Job                  `json:"job,omitempty"`
	Secret     string               `json:"secret"`
	SceneKey   string               `json:"sceneKey"`
	Expose     Expose               `json:"expose"`
	Declared   map[string]int       `json:"declared,omitempty"` // the port of each web service at the start
	Services   []Service            `json:"services,omitempty"`
	MCPServers map[string]MCPServer `json:"mcpServers,omitempty"`
	Device     attachedDevice       `json:"device,omitzero"`
	E2BKey     string               `json:"e2bKey,omitempty"`
	E2BEnded   []int                `json:"e2bEnded,omitempty"` // the ports whose E2B hosts have ended
	Deadline   *Deadline            `json:"deadline,omitempty"`
	Holds      []Hold               `json:"holds,omitempty"`
	Stop       *Stop                `json:"stop,omitempty"`
}

// A State is where a box is in its life.
type State string

// The states. A box whose processes are gone, as after a reboot, counts as frozen.
const (
	Starting State = "starting"
	Ready    State = "ready"
	Frozen   State = "frozen"
	Stopped  State = "stopped"
	Failed   State = "failed" // it could not be woken; the next use tries again
)

// A Box is one sandbox. Its methods are safe for concurrent use, and wake it if they need it.
type Box struct {
	fleet *Fleet
	log   *slog.Logger
	usage
	survey

	record atomic.Pointer[Record]
	saving sync.Mutex // orders changes to record; held across the disk write, so a wake never takes it

	routing sync.Mutex           // guards routes
	routes  map[string]*Route    // by label
	card    atomic.Pointer[Card] // of the waiting review; never nil

	live      atomic.Pointer[link] // set while the box is awake, and only under power
	condition atomic.Pointer[condition]
	greeted   chan *link         // the newest session that has not been taken up
	flights   singleflight.Group // makes simultaneous wakes, and stops, one
	viewers   atomic.Int32
	tending   atomic.Bool // the sweeper has work running for this box

	power       sync.Mutex // orders starts, freezes, thaws and kills; guards the fields below
	instance    Instance
	link        *link
	left        bool   // its processes are left running for the next gateway
	memoryKills int    // of the instance, as far as they have been laid to a command
	lastStarved string // that command

	supervising sync.Mutex   // keeps an older set of services from overtaking a newer one
	servicesAt  atomic.Int64 // the uptime at which services were last started
}

// condition is what the status shows of the box's processes.
type condition struct {
	state   State
	limits  Limits
	failure string
	over    chan struct{} // closed when another condition takes its place
}

// ID returns the box's id.
func (b *Box) ID() string { return b.record.Load().ID }

// Team returns the team that owns the box.
func (b *Box) Team() string { return b.record.Load().Team }

// Restored returns the id of the box that this one goes on from, or "".
func (b *Box) Restored() string { return b.record.Load().Restored }

// State returns the box's state without waking it.
func (b *Box) State() State {
	if b.record.Load().Stop != nil {
		return Stopped
	}
	return b.condition.Load().state
}

// Closing returns a channel that is closed when the gateway lets go of the box.
func (b *Box) Closing() <-chan struct{} { return b.fleet.Closing() }

// Changed returns a channel that is closed when the box is next frozen, woken or stopped.
func (b *Box) Changed() <-chan struct{} { return b.condition.Load().over }

func (b *Box) setState(state State) {
	b.setCondition(condition{state: state, limits: b.condition.Load().limits})
}

func (b *Box) setCondition(next condition) {
	next.over = make(chan struct{})
	if last := b.condition.Swap(&next); last != nil {
		close(last.over)
	}
}

// CheckNotStopped returns the error for using a box that has stopped.
func (b *Box) CheckNotStopped() error {
	if record := b.record.Load(); record.Stop != nil {
		return problem.BoxStopped.New(
			`Start a new box; {"restore": "`+record.ID+`"} gives it this one's files and services.`,
			"box %s has stopped: %s", record.ID, record.Stop.Reason)
	}
	return nil
}

// update applies change to a copy of the record, stores the copy, and publishes it.
func (b *Box) update(change func(*Record) error) error {
	b.saving.Lock()
	defer b.saving.Unlock()
	next := *b.record.Load()
	next.Services, next.Holds = slices.Clone(next.Services), slices.Clone(next.Holds)
	if err := change(&next); err != nil {
		return err
	}
	if err := b.fleet.store.PutBox(next); err != nil {
		return err
	}
	b.record.Store(&next)
	b.publishRoutes()
	return nil
}

// edit is update for a box that must not have stopped.
func (b *Box) edit(change func(*Record) error) error {
	return b.update(func(r *Record) error {
		if err := b.CheckNotStopped(); err != nil {
			return err
		}
		return change(r)
	})
}
