package space

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/tree"
)

const maxRepos = 500 // of one team

var repoName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._-]*$`)

// A Repo is a registered repository. One that has been handed out is never changed.
type Repo struct {
	ID         string    `json:"id"`
	Team       string    `json:"team"`
	Name       string    `json:"name"`
	Path       string    `json:"path,omitempty"`       // without links
	URL        string    `json:"url,omitempty"`        // without a password
	Credential []byte    `json:"credential,omitempty"` // sealed
	ByOperator bool      `json:"byOperator,omitempty"` // so it may use all that the gateway's user can reach
	HookSecret string    `json:"hookSecret"`
	Scripts    Scripts   `json:"scripts"`
	Author     string    `json:"author,omitempty"` // of the scripts
	CreatedAt  time.Time `json:"createdAt"`
	// Retired says that it is not registered, and stays only while a space or kept work needs its history.
	Retired bool `json:"retired,omitempty"`
}

type repo struct {
	record   atomic.Pointer[Repo] // replaced under Yard.mu
	fetching chan struct{}        // a lock whose wait can be given up
	history  history
	pending  bool // its registration is in progress; guarded by Yard.mu
}

func (r *repo) load() *Repo { return r.record.Load() }

func (y *Yard) addRepo(stored Repo, runs []Run) *repo {
	r := &repo{fetching: make(chan struct{}, 1), history: history{store: y.Store, repoID: stored.ID, runs: runs, changed: make(chan struct{})}}
	r.record.Store(&stored)
	y.repos[stored.ID] = r
	return r
}

func (y *Yard) repoByID(id string) *repo {
	y.mu.Lock()
	defer y.mu.Unlock()
	return y.repos[id]
}

// findRepo takes an id or a name. The caller holds y.mu.
func (y *Yard) findRepo(team, ref string) (*repo, error) {
	for _, r := range y.repos {
		if record := r.load(); record.Team == team && !record.Retired && (record.ID == ref || strings.EqualFold(record.Name, ref)) {
			return r, nil
		}
	}
	return nil, problem.NotFound.New("The list of your team's repos has their ids and names. An admin registers one.", "there is no repo %.100q", ref)
}

// Repo returns a team's repo by its id or its name.
func (y *Yard) Repo(team, ref string) (*Repo, error) {
	y.mu.Lock()
	defer y.mu.Unlock()
	r, err := y.findRepo(team, ref)
	if err != nil {
		return nil, err
	}
	return r.load(), nil
}

// Repos returns a team's, by name.
func (y *Yard) Repos(team string) (all []*Repo) {
	y.mu.Lock()
	defer y.mu.Unlock()
	for _, r := range y.repos {
		if record := r.load(); record.Team == team && !record.Retired {
			all = append(all, record)
		}
	}
	slices.SortFunc(all, func(a, b *Repo) int { return cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	return all
}

// A Registration describes a new repo.
type Registration struct {
	Name string `json:"name" doc:"Also its directory under /work"`
	Path string `json:"path,omitempty" maxLength:"4095" doc:"A repository on the gateway's host"`
	URL  string `json:"url,omitempty" maxLength:"2048" doc:"Instead of path. A password in it is sealed, and never shown"`
}

// Register makes a repo once its history has been fetched.
func (y *Yard) Register(ctx context.Context, who auth.Identity, req Registration) (*Repo, error) {
	if len(req.Name) > 100 || !repoName.MatchString(req.Name) {
		return nil, problem.Invalid.New("Use up to 100 letters, digits, dots, _ and -, and begin with no dot or dash.", "name: %.100q cannot be a directory's", req.Name)
	}
	// It is stored as retired first, so that no crash leaves a mirror without a record.
	record := Repo{ID: ident.New(), Team: who.Team, Name: req.Name, ByOperator: who.IsOperator(), HookSecret: ident.Key(), CreatedAt: time.Now().UTC(), Retired: true}
	if err := y.setSource(&record, req); err != nil {
		return nil, err
	}
	y.mu.Lock()
	r := y.addRepo(record, nil)
	r.pending = true
	err := cmp.Or(y.checkRoomForRepo(&record), y.Store.PutRepo(record))
	y.mu.Unlock()
	if err == nil {
		_, err = y.fetch(ctx, r)
	}
	y.mu.Lock()
	defer y.mu.Unlock()
	if r.pending = false; err == nil {
		err = y.checkRoomForRepo(&record)
	}
	if err != nil {
		return nil, err // the sweeper takes the rest
	}
	return y.changeRepo(r, func(r *Repo) { r.Retired = false })
}

// checkRoomForRepo's caller holds y.mu.
func (y *Yard) checkRoomForRepo(record *Repo) error {
	if _, err := y.findRepo(record.Team, record.Name); err == nil {
		return problem.Conflict.New("Choose another name, or remove that one.", "there is a repo named %s already", record.Name)
	}
	others := 0
	for _, r := range y.repos {
		if r.load().Team == record.Team && !r.load().Retired {
			others++
		}
	}
	if others >= maxRepos {
		return problem.Conflict.New("Remove one.", "a team may have %d repos", maxRepos)
	}
	return nil
}

// changeRepo's caller holds y.mu.
func (y *Yard) changeRepo(r *repo, change func(*Repo)) (*Repo, error) {
	next := *r.load()
	change(&next)
	if err := y.Store.PutRepo(next); err != nil {
		return nil, err
	}
	r.record.Store(&next)
	return &next, nil
}

func (y *Yard) editRepo(team, ref string, change func(*Repo)) (*Repo, error) {
	y.mu.Lock()
	defer y.mu.Unlock()
	r, err := y.findRepo(team, ref)
	if err != nil {
		return nil, err
	}
	return y.changeRepo(r, change)
}

// Unregister removes a repo. Its spaces go on, and its archive script still runs for them.
func (y *Yard) Unregister(team, ref string) error {
	_, err := y.editRepo(team, ref, func(r *Repo) { r.Retired = true })
	return err
}

// collectRepos removes what is left of the retired repos that nothing needs.
func (y *Yard) collectRepos() (err error) {
	for _, r := range y.unneededRepos() {
		if removeErr := tree.Remove(y.mirrorDir(r)); removeErr != nil {
			err = errors.Join(err, removeErr)
			continue
		}
		y.mu.Lock()
		err = errors.Join(err, y.Store.DeleteRepo(r.ID))
		delete(y.repos, r.ID)
		y.mu.Unlock()
	}
	return err
}

func (y *Yard) unneededRepos() (unneeded []*Repo) {
	y.mu.Lock()
	defer y.mu.Unlock()
	for _, r := range y.repos {
		if r.load().Retired && !r.pending && !y.needed(r.load().ID) {
			unneeded = append(unneeded, r.load())
		}
	}
	return unneeded
}

func (y *Yard) needed(repoID string) bool {
	for _, s := range y.spaces {
		if slices.ContainsFunc(s.load().Checkouts, func(c Checkout) bool { return c.RepoID == repoID }) {
			return true
		}
	}
	return false
}
