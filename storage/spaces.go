package storage

import (
	"slices"
	"strings"

	"github.com/boxgate/boxgate/internal/space"
)

// The keys.
const (
	repos  = "repo/"
	spaces = "space/"
	runs   = "run/" // by repo
)

// Repos implements [space.Store].
func (s *Store) Repos() ([]space.Repo, error) { return list[space.Repo](s, repos) }

// PutRepo implements [space.Store].
func (s *Store) PutRepo(r space.Repo) error { return s.write(changes{repos + r.ID: r}) }

// DeleteRepo implements [space.Store].
func (s *Store) DeleteRepo(id string) error {
	own, err := all[space.Run](s, runs+id+"/")
	if err != nil {
		return err
	}
	c := changes{repos + id: nil}
	for runID := range own {
		c[runs+id+"/"+runID] = nil
	}
	return s.write(c)
}

// Spaces implements [space.Store].
func (s *Store) Spaces() ([]space.Record, error) { return list[space.Record](s, spaces) }

// PutSpace implements [space.Store].
func (s *Store) PutSpace(r space.Record) error { return s.write(changes{spaces + r.ID: r}) }

// DeleteSpace implements [space.Store].
func (s *Store) DeleteSpace(id string) error { return s.write(changes{spaces + id: nil}) }

// Runs implements [space.Store].
func (s *Store) Runs() (map[string][]space.Run, error) {
	stored, err := all[space.Run](s, runs)
	byRepo := map[string][]space.Run{}
	for key, run := range stored {
		repoID, _, _ := strings.Cut(key, "/")
		byRepo[repoID] = append(byRepo[repoID], run)
	}
	for _, own := range byRepo {
		slices.SortFunc(own, func(a, b space.Run) int { return b.StartedAt.Compare(a.StartedAt) })
	}
	return byRepo, err
}

// PutRun implements [space.Store].
func (s *Store) PutRun(repoID string, run space.Run, dropped []space.Run) error {
	c := changes{runs + repoID + "/" + run.ID: run}
	for _, old := range dropped {
		c[runs+repoID+"/"+old.ID] = nil
	}
	return s.write(c)
}
