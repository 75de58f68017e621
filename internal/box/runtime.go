package box

import (
	"context"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/tree"
)

// A Runtime gets a box's boxd running, and keeps the box's files. It owns what
// it made and nothing else. The boxd then reaches [Fleet.Greet] by itself.
type Runtime interface {
	// Listen passes the session of each boxd that dials in to greet, on a goroutine of its own, until stop is called.
	Listen(greet func(wire.Session)) (stop func() error, _ error)
	// Start runs a new boxd over the box's files, and makes them if there are none.
	Start(ctx context.Context, spec Spec) (Instance, error)
	// ChecksSpawns reports whether the boxes that it starts have each spawn judged.
	ChecksSpawns() bool
	// OwnerOf returns who, on the host, the boxes with a [Furnishing] of that owner are.
	OwnerOf(owner string) tree.Owner
	// Adopt returns the box's instance if it is still running, and otherwise nil.
	Adopt(id string) Instance
	// Archive moves /work into an archive and removes the box's other files.
	// It removes nothing before the archive is synced and verified, and can be repeated.
	Archive(ctx context.Context, id string) error
	// Destroy removes the box's files and its archive.
	Destroy(id string) error
}

// A Spec is what a runtime needs to start a box.
type Spec struct {
	ID         string
	Secret     string // with which boxd proves that it is this box's
	Restore    string // the box whose archive fills a new /work
	Root       string // the directory of a box that has no file system of its own
	E2B        bool   // it needs [E2BHome]
	Furnishing        // zero unless it is in a space
}

// An Instance is one run of a box, from its boxd's start to its end.
type Instance interface {
	// Freeze and Thaw return [errors.ErrUnsupported] if boxd must do it with signals.
	Freeze() error
	Thaw() error
	// Limits are those that are really in force.
	Limits() Limits
	// MemoryKills counts the processes that were killed for the limit of memory.
	MemoryKills() int
	// Kill ends every process of the box, and returns once they are gone.
	Kill() error
	// Exited is closed once every process of the box is gone. Err then says why.
	Exited() <-chan struct{}
	Err() error
	// Release lets go of an instance that stays running.
	Release()
}

// Limits bound what a box may use. Zero means no bound.
type Limits struct {
	MemoryBytes int64   `json:"memoryBytes,omitempty"`
	CPUs        float64 `json:"cpus,omitempty"`
	Processes   int     `json:"processes,omitempty" doc:"Processes and threads together"`
}

// A Store keeps boxes across restarts. A write is on disk when it returns.
type Store interface {
	Boxes() ([]Record, error)
	PutBox(Record) error
	DeleteBox(id string) error
	// Activity returns what PutActivity last stored for each box, and the uptime given with it.
	Activity() (map[string]Activity, time.Duration, error)
	PutActivity(byBox map[string]Activity, uptime time.Duration) error
}
