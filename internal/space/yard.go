// Package space is registered repos, and the spaces in which a box has its own
// checkouts of them, prepared and cleared away by their scripts.
package space

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/guard"
	"github.com/boxgate/boxgate/internal/review"
	"github.com/boxgate/boxgate/internal/secret"
)

// Settings are what the operator can change.
type Settings struct {
	// RepoRoots are the directories under which a team's admin may register paths.
	RepoRoots []string
	// HostTeams are those whose scripts run on the host.
	HostTeams                    []string
	SetupTimeout, ArchiveTimeout time.Duration
	CleanAfter                   time.Duration
}

// A Store keeps repos, spaces and runs. A write is on disk when it returns.
type Store interface {
	Repos() ([]Repo, error)
	PutRepo(Repo) error
	DeleteRepo(id string) error
	Spaces() ([]Record, error)
	PutSpace(Record) error
	DeleteSpace(id string) error
	// Runs returns those of each repo, newest first.
	Runs() (map[string][]Run, error)
	// PutRun also deletes older runs.
	PutRun(repoID string, run Run, dropped []Run) error
}

// Parts are what a yard works with.
type Parts struct {
	DataDir string
	Store   Store
	Fleet   *box.Fleet
	Desk    *review.Desk
	Guard   *guard.Guard
	Vault   *secret.Vault
	Log     *slog.Logger

	// Proxy returns the URL of a proxy that reaches what a team's boxes may, until ctx ends.
	Proxy func(ctx context.Context, team, repoID string) (string, error)
	// RunOnHost runs bash -lc outside any box. It ends all that the script has started if ctx ends first.
	RunOnHost func(ctx context.Context, runID, script, dir string, env map[string]string, output io.Writer) (exitCode int, _ error)
	// EndOnHost ends what is left there of a run.
	EndOnHost func(runID string)
}

// A Yard is all the repos and spaces of a gateway.
type Yard struct {
	Parts
	settings atomic.Pointer[Settings]

	mu     sync.Mutex // guards the maps, and is held across the disk writes that add to them or take from them
	repos  map[string]*repo
	spaces map[string]*space

	life    context.Context
	end     context.CancelFunc
	started sync.Once
	workMu  sync.Mutex // keeps work from beginning after the end
	work    sync.WaitGroup
}

// Load reads the repos and spaces, and records as failed what the last gateway left unfinished. The fleet must not have started.
func Load(parts Parts) (*Yard, error) {
	y := &Yard{Parts: parts, repos: map[string]*repo{}, spaces: map[string]*space{}}
	y.settings.Store(&Settings{})
	y.life, y.end = context.WithCancel(context.Background())
	repos, reposErr := y.Store.Repos()
	spaces, spacesErr := y.Store.Spaces()
	runs, runsErr := y.Store.Runs()
	if err := errors.Join(reposErr, spacesErr, runsErr); err != nil {
		return nil, fmt.Errorf("reading the repos and spaces: %w", err)
	}
	for _, stored := range repos {
		if err := y.addRepo(stored, runs[stored.ID]).history.failUnfinished(y.EndOnHost); err != nil {
			return nil, err
		}
	}
	for _, record := range spaces {
		s := y.addSpace(record)
		if record.State == Provisioning {
			if err := y.settle(s); err != nil {
				return nil, err
			}
		}
	}
	y.Fleet.Furnish = y.furnish
	y.Fleet.OnStop = append(y.Fleet.OnStop, y.noteLastUse)
	return y, nil
}

// Configure changes the settings. The first call starts the clearing away, which needs the policies in force.
func (y *Yard) Configure(s Settings) {
	y.settings.Store(&s)
	y.started.Do(func() { y.begin(y.sweep) })
}

// begin runs work in the background, unless the yard has closed.
func (y *Yard) begin(work func()) (begun bool) {
	y.workMu.Lock()
	defer y.workMu.Unlock()
	if y.life.Err() == nil {
		y.work.Go(work)
	}
	return y.life.Err() == nil
}

// Close ends the scripts that run. It comes before the fleet's.
func (y *Yard) Close() {
	y.workMu.Lock()
	y.end()
	y.workMu.Unlock()
	y.work.Wait()
}
