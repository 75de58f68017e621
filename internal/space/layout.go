package space

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
)

// Under a team's directory:
//
//	mirrors/<repo id>.git         a repo's history
//	spaces/<id>/repos/<name>/     a checkout; repos is the /work of the space's boxes
//	spaces/<id>/home/             their home
//	spaces/<id>/.mirrors/<repo>   a link to the mirror's objects
//	kept/<id>.tar.zst             the directory of a space that was removed with unpushed work

// reserved are the data directory's own entries that a team could be named as.
var reserved = []string{"archives", "boxes", "reports", "run", "scratch", "store"}

const (
	// mirrorsName is as far above a checkout in a box as on the host, so one relative path serves in both.
	mirrorsName = ".mirrors"
	sourcesDir  = "/.sources"
)

func (y *Yard) teamDir(team string) string {
	if slices.Contains(reserved, team) {
		team = "_" + team
	}
	return filepath.Join(y.DataDir, team)
}

func (y *Yard) mirrorDir(r *Repo) string {
	return filepath.Join(y.teamDir(r.Team), "mirrors", r.ID+".git")
}
func (y *Yard) spaceDir(r *Record) string { return filepath.Join(y.teamDir(r.Team), "spaces", r.ID) }
func (y *Yard) workDir(r *Record) string  { return filepath.Join(y.spaceDir(r), "repos") }
func (y *Yard) keptFile(r *Record) string {
	return filepath.Join(y.teamDir(r.Team), "kept", r.ID+".tar.zst")
}

// sourceDir is what a repo's scripts have as CC_ROOT_PATH.
func (y *Yard) sourceDir(r *Repo) string {
	if r.Path != "" {
		return r.Path
	}
	return y.mirrorDir(r)
}

func (y *Yard) makeSpaceDir(r *Record) error {
	links := filepath.Join(y.spaceDir(r), mirrorsName)
	err := os.MkdirAll(links, 0o700)
	for _, c := range r.Checkouts {
		err = errors.Join(err, os.Symlink(filepath.Join("../../../mirrors", c.RepoID+".git", "objects"), filepath.Join(links, c.RepoID)))
	}
	return err
}

// furnish implements [box.Fleet.Furnish].
func (y *Yard) furnish(spaceID string, job box.Job) (box.Furnishing, error) {
	s := y.spaceByID(spaceID)
	if s == nil {
		return box.Furnishing{}, problem.NotFound.New("Start another.", "space %s has been removed", spaceID)
	}
	record := s.load()
	f := box.Furnishing{Owner: record.ID, Work: y.workDir(record), Home: filepath.Join(y.spaceDir(record), "home")}
	if job == archiving || job == inspecting {
		f.Home = "" // the agent's profile and git settings would run
	}
	for _, c := range record.Checkouts {
		r := y.repoByID(c.RepoID).load()
		f.Views = append(f.Views, box.View{Source: filepath.Join(y.mirrorDir(r), "objects"), Target: "/" + mirrorsName + "/" + r.ID})
		// A script of a source that has gone can still clear up.
		if (job == preparing || job == archiving) && y.checkSource(r) == nil {
			f.Views = append(f.Views, box.View{Source: y.sourceDir(r), Target: sourcesDir + "/" + c.Name, AsOwner: true})
		}
	}
	return f, nil
}
