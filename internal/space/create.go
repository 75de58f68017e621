package space

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	maxSpaces = 2000 // of one team, with those whose work is kept
	// maxProvisioning is how many of a team's spaces can be in the making at once.
	maxProvisioning = 64
)

// A Request describes a new space.
type Request struct {
	Name    string   `json:"name,omitempty" maxLength:"200" doc:"Default: its first repo's"`
	Repos   []string `json:"repos,omitempty" maxItems:"16" doc:"By id or name. Each is checked out at /work/<name>"`
	Branch  string   `json:"branch,omitempty" maxLength:"200" doc:"The branch to work on, which is made unless the repo has it. Default: a new one, named after the space"`
	Base    string   `json:"base,omitempty" maxLength:"200" doc:"The branch, tag or commit that a new branch starts at. Default: the repo's HEAD"`
	Restore string   `json:"restore,omitempty" maxLength:"64" doc:"Instead of repos: a removed space whose kept work it begins with"`
}

var (
	// badRef is what git-check-ref-format refuses, and a dash in front.
	badRef    = regexp.MustCompile(`[\x00-\x20\x7f~^:?*[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^[-/]|[/.]$|^(@|HEAD)$`)
	notInSlug = regexp.MustCompile(`[^\pL\pN]+`)
)

// Check reports what is wrong with the request, without looking anything up.
func (r Request) Check() error {
	switch {
	case (len(r.Repos) == 0) == (r.Restore == ""):
		return problem.Invalid.New("Give one of them.", "a space needs either repos or restore")
	case r.Restore != "" && r.Branch+r.Base != "":
		return problem.Invalid.New("A restored space is on the branches that it had.", "branch and base go with repos")
	case strings.ContainsRune(r.Name, 0):
		return problem.Invalid.New("Remove it.", "name: has a NUL")
	}
	for field, name := range map[string]string{"branch": r.Branch, "base": r.Base} {
		if badRef.MatchString(name) {
			return problem.Invalid.New("Use a name such as fix/login.", "%s: git does not take %q", field, name)
		}
	}
	return nil
}

// Create records a space, and provisions it in the background. Its box will be the draft.
func (y *Yard) Create(team string, req Request, draft *box.Draft) (*Record, error) {
	return y.create(Record{Team: team, BoxID: draft.ID(), FirstBox: draft}, req)
}

// Test runs a script that has been admitted in a checkout of its own, and returns the id that its run will name.
func (y *Yard) Test(who auth.Identity, r *Repo, kind Kind, script string) (string, error) {
	record, err := y.create(Record{Team: r.Team, Trial: &Trial{kind, script, who.Name}}, Request{Name: "test run", Repos: []string{r.ID}})
	if err != nil {
		return "", err
	}
	return record.ID, nil
}

func (y *Yard) create(record Record, req Request) (*Record, error) {
	record.ID, record.State, record.Base, record.Restores = ident.New(), Provisioning, req.Base, req.Restore
	record.CreatedAt, record.LastUsed = time.Now().UTC(), y.Fleet.Uptime()
	y.mu.Lock()
	defer y.mu.Unlock()
	if err := cmp.Or(y.checkRoomForSpace(record.Team, 1), y.plan(&record, req)); err != nil {
		return nil, err
	}
	if err := y.Store.PutSpace(record); err != nil {
		return nil, err
	}
	y.provisionLater(y.addSpace(record))
	return &record, nil
}

// plan gives a record its name and its checkouts. The caller holds y.mu.
func (y *Yard) plan(record *Record, req Request) error {
	if req.Restore != "" {
		old, err := y.findKept(record.Team, req.Restore)
		if err != nil {
			return err
		}
		record.Name, record.Checkouts = cmp.Or(req.Name, old.load().Name), slices.Clone(old.load().Checkouts)
		return nil
	}
	for _, ref := range req.Repos {
		r, err := y.findRepo(record.Team, ref)
		if err != nil {
			return err
		}
		repo := r.load()
		if slices.ContainsFunc(record.Checkouts, func(c Checkout) bool { return c.RepoID == repo.ID }) {
			return problem.Invalid.New("Name each once.", "repos: %s is there twice", repo.Name)
		}
		record.Name = cmp.Or(record.Name, req.Name, repo.Name)
		slug := strings.Trim(fmt.Sprintf("%.40s", notInSlug.ReplaceAllString(strings.ToLower(record.Name), "-")), "-")
		record.Checkouts = append(record.Checkouts, Checkout{RepoID: repo.ID, Name: repo.Name, Branch: cmp.Or(req.Branch, cmp.Or(slug, "space")+"-"+record.ID[:6])})
	}
	return nil
}

// checkRoomForSpace's caller holds y.mu.
func (y *Yard) checkRoomForSpace(team string, added int) error {
	var all, provisioning int
	for _, s := range y.spaces {
		if r := s.load(); r.Team == team {
			if all++; r.State == Provisioning {
				provisioning++
			}
		}
	}
	switch {
	case y.life.Err() != nil:
		return errClosing
	case all+added > maxSpaces:
		return problem.Conflict.New("Remove some, and delete the work that is kept of them.", "a team may have %d spaces", maxSpaces)
	case provisioning >= maxProvisioning:
		return problem.BoxBusy.New("Try again when some are ready.", "%d of the team's spaces are being set up, which is the limit", maxProvisioning)
	}
	return nil
}

// Retry provisions a failed space again, from clean checkouts.
func (y *Yard) Retry(team, id string) error {
	s, err := y.find(team, id)
	if err != nil {
		return err
	}
	y.mu.Lock()
	defer y.mu.Unlock()
	if err := s.update(func(r *Record) error {
		if err := y.checkRoomForSpace(team, 0); err != nil {
			return err
		}
		if r.State != Failed {
			return problem.Conflict.New("Only a failed space can be retried.", "space %s is %s", id, r.State)
		}
		r.State, r.Failure, r.LastUsed = Provisioning, nil, y.Fleet.Uptime()
		return nil
	}); err != nil {
		return err
	}
	y.provisionLater(s)
	return nil
}

// Enter returns the box of a space that is ready: the one that runs, or else a new one from the draft.
func (y *Yard) Enter(team, id string, draft *box.Draft) (*box.Box, error) {
	s, err := y.find(team, id)
	if err == nil {
		err = s.load().CheckReady() // and not after the wait for a script
	}
	if err != nil {
		return nil, err
	}
	s.working.Lock()
	defer s.working.Unlock()
	if err := s.load().CheckReady(); err != nil {
		return nil, err
	}
	if last, err := y.Fleet.Find(team, s.load().BoxID); err == nil {
		if last.State() != box.Stopped {
			return last, last.Wake()
		}
		if err := last.ForceStop(""); err != nil { // its processes may not have ended yet
			return nil, err
		}
	}
	if s.load().Ending != "" {
		return nil, s.load().errEnding()
	}
	return y.startBox(s, draft)
}

// startBox's caller holds s.working.
func (y *Yard) startBox(s *space, draft *box.Draft) (*box.Box, error) {
	last := s.load().BoxID
	if err := s.set(func(r *Record) { r.BoxID, r.Entered, r.LastUsed = draft.ID(), true, y.Fleet.Uptime() }); err != nil {
		return nil, err
	}
	b, err := y.Fleet.Create(draft.In(s.load().ID, s.load().Name))
	if err != nil { // the next attempt goes on from the same box
		return nil, errors.Join(err, s.set(func(r *Record) { r.BoxID = last }))
	}
	return b, nil
}
