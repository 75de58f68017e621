package box

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/boxgate/boxgate/internal/problem"
)

// Settings are what the operator can change while boxes run.
type Settings struct {
	Runtime          Runtime
	Domain           Domain
	IdleFreeze       time.Duration
	BusyHold         time.Duration // how long after a box's last use a working job may keep it awake
	ExpireAfter      time.Duration
	KeepArchive      time.Duration
	TransferCap      int64
	ChunkedTransfers int64 // the largest file that can be moved in parts; zero for none
}

// A Fleet is all the boxes of a gateway.
type Fleet struct {
	// OnSleep is told of each route whose box is about to freeze.
	// OnStop is told of each box that stops. Set all of these before [Fleet.Start].
	OnSleep func(*Route)
	OnStop  []func(*Box)
	Gates   Gates
	// Furnish says what a box of a space has of the host's.
	Furnish func(spaceID string, job Job) (Furnishing, error)
	Vault   Vault

	store    Store
	log      *slog.Logger
	settings atomic.Pointer[Settings]
	clock    clock
	boxes    sync.Map // id to *Box
	routes   sync.Map // label to *Route

	life      context.Context // ends when the fleet closes
	end       context.CancelFunc
	archiving chan struct{}  // a slot for each archive being written
	chores    sync.WaitGroup // the sweeper, and the work that it starts
}

// Load reads the boxes from store, and picks up those that are still running.
func Load(store Store, settings Settings, log *slog.Logger) (*Fleet, error) {
	records, err := store.Boxes()
	if err != nil {
		return nil, fmt.Errorf("reading the boxes: %w", err)
	}
	activity, uptime, err := store.Activity()
	if err != nil {
		return nil, fmt.Errorf("reading the boxes' activity: %w", err)
	}
	f := &Fleet{OnSleep: func(*Route) {}, store: store, log: log, clock: clock{time.Now(), uptime}}
	f.life, f.end = context.WithCancel(context.Background())
	f.archiving = make(chan struct{}, maxArchiving)
	f.settings.Store(&settings)
	for _, record := range records {
		b := f.add(record, Frozen)
		last, known := activity[record.ID]
		if known {
			b.restoreActivity(last)
		}
		if instance := settings.Runtime.Adopt(record.ID); instance != nil {
			b.power.Lock()
			b.follow(instance)
			if !last.Frozen {
				b.setState(Ready)
			}
			b.power.Unlock()
		} else {
			b.forgetSurvey()
		}
	}
	return f, nil
}

func (f *Fleet) add(record Record, state State) *Box {
	b := &Box{fleet: f, log: f.log.With("box", record.ID), greeted: make(chan *link, 1)}
	b.record.Store(&record)
	b.card.Store(&Card{})
	b.setCondition(condition{state: state})
	b.touch()
	b.publishRoutes()
	f.boxes.Store(record.ID, b)
	return b
}

// Start begins to look after the boxes. Their daemons must be able to reach [Fleet.Greet].
func (f *Fleet) Start() {
	for b := range f.All() {
		if b.record.Load().Job == "" {
			f.tend(b, b.settle)
		} else if err := b.Discard(); err != nil { // before its job is taken up again
			b.log.Error("a box that the last gateway left stays for now", "error", err)
		}
	}
	f.chores.Go(f.sweep)
}

// Configure changes the settings. Running boxes keep their mounts and limits.
func (f *Fleet) Configure(settings Settings) { f.settings.Store(&settings) }

// Settings returns the current settings, which must not be changed.
func (f *Fleet) Settings() *Settings { return f.settings.Load() }

// All yields every box of every team, in no order.
func (f *Fleet) All() iter.Seq[*Box] {
	return func(yield func(*Box) bool) {
		f.boxes.Range(func(_, b any) bool { return yield(b.(*Box)) })
	}
}

func (b *Box) belongsTo(team string) bool { return b.Team() == team && b.record.Load().Job == "" }

// Find returns a team's box. Another team's box is not found.
func (f *Fleet) Find(team, id string) (*Box, error) {
	if b, ok := f.boxes.Load(id); ok && b.(*Box).belongsTo(team) {
		return b.(*Box), nil
	}
	return nil, problem.NotFound.New("Give a box's id, and not its name. The list of your team's boxes has both.", "there is no box %.40q", id)
}

// List returns up to limit of a team's boxes, oldest first, from the cursor
// after, and the cursor of the rest. It leaves out stopped boxes unless state asks for them.
func (f *Fleet) List(team string, state State, after string, limit int) (page []*Box, next string) {
	type entry struct {
		*Box
		cursor string
	}
	var entries []entry
	for b := range f.All() {
		if is := b.State(); b.belongsTo(team) && (is == state || state == "" && is != Stopped) {
			if cursor := fmt.Sprintf("%016x%s", b.record.Load().CreatedAt.UnixNano(), b.ID()); cursor > after {
				entries = append(entries, entry{b, cursor})
			}
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.cursor, b.cursor) })
	if len(entries) > limit {
		entries, next = entries[:limit], entries[limit-1].cursor
	}
	for _, e := range entries {
		page = append(page, e.Box)
	}
	return page, next
}

// closeGrace is how long work in progress gets to finish when the fleet closes.
const closeGrace = 2 * time.Second

// Close freezes the boxes and lets go of them, and returns how many it left frozen.
func (f *Fleet) Close() (frozen int) {
	deadline := time.Now().Add(closeGrace)
	for b := range f.All() {
		b.awaitQuiet(deadline)
	}
	f.end()
	f.chores.Wait()

	var count atomic.Int64
	var leaving sync.WaitGroup
	for b := range f.All() {
		leaving.Go(func() {
			if b.leave() {
				count.Add(1)
			}
		})
	}
	leaving.Wait()
	f.saveActivity(true)
	return int(count.Load())
}

// Closing returns a channel that is closed when the fleet closes.
func (f *Fleet) Closing() <-chan struct{} { return f.life.Done() }

func (f *Fleet) checkOpen() error {
	if f.life.Err() != nil {
		return problem.Unavailable.New("Try again when it is back.", "the gateway is shutting down")
	}
	return nil
}
