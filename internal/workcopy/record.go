package workcopy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// format is the version of all the state: the record, the objects and the indexes.
	format     = 1
	recordName = "record.json"
)

// A record names every snapshot of a workspace. Replacing it is what commits a command.
type record struct {
	Format      int          `json:"format"`
	Source      []byte       `json:"source"` // a path need not be UTF-8
	Origin      digest       `json:"origin"` // the first copy
	Baseline    digest       `json:"baseline"`
	Checkpoints []checkpoint `json:"checkpoints"`
	Branches    []branch     `json:"branches"`
	Numbered    int          `json:"numbered"` // how many names have been made up
	Pending     *rewrite     `json:"pending,omitempty"`
	Stray       string       `json:"stray,omitempty"` // a branch that is not listed, and may have files
}

type checkpoint struct {
	Checkpoint
	Tree digest `json:"tree"`
}

type branch struct {
	Name       string    `json:"name"`
	Checkpoint string    `json:"checkpoint"`
	CreatedAt  time.Time `json:"createdAt"`
	Baseline   digest    `json:"baseline"`
}

func readRecord(root string) (r record, _ error) {
	path := filepath.Join(root, storePath, recordName)
	text, err := os.ReadFile(path)
	if err != nil {
		return r, err
	}
	err = json.Unmarshal(text, &r)
	if r.Format > format {
		return r, fmt.Errorf("the workspace %s has format %d, and this boxgate knows %d; use a newer boxgate", root, r.Format, format)
	}
	if err := cmp.Or(err, r.checkBranchNames()); err != nil {
		return r, fmt.Errorf("%s is damaged (%w); the workspace's files are untouched, and can be the source of a new one", path, err)
	}
	return r, nil
}

// checkBranchNames matters because they become paths.
func (r *record) checkBranchNames() error {
	if r.Stray != "" && !isFileName(r.Stray) || slices.ContainsFunc(r.Branches, func(b branch) bool { return !isFileName(b.Name) }) {
		return errors.New("a branch has an impossible name")
	}
	return nil
}

func (r *record) checkpoint(name string) (*checkpoint, error) {
	if i := slices.IndexFunc(r.Checkpoints, func(c checkpoint) bool { return c.Name == name }); i >= 0 {
		return &r.Checkpoints[i], nil
	}
	return nil, fmt.Errorf(`there is no checkpoint %q; see "boxgate local checkpoint list"`, name)
}

func (r *record) findBranch(name string) (*branch, error) {
	if i := slices.IndexFunc(r.Branches, func(b branch) bool { return b.Name == name }); i >= 0 {
		return &r.Branches[i], nil
	}
	return nil, fmt.Errorf(`there is no branch %q; see "boxgate local branch list"`, name)
}

// baselineOf takes the name of a branch that exists, or none for the root.
func (r *record) baselineOf(name string) *digest {
	if b, err := r.findBranch(name); err == nil {
		return &b.Baseline
	}
	return &r.Baseline
}

// lasting returns the snapshots that stay until the user deletes them.
func (r *record) lasting() []digest {
	trees := []digest{r.Origin}
	for _, c := range r.Checkpoints {
		trees = append(trees, c.Tree)
	}
	return trees
}

// inUse returns all snapshots, at a time when no rewrite is pending.
func (r *record) inUse() []digest {
	trees := append(r.lasting(), r.Baseline)
	for _, b := range r.Branches {
		trees = append(trees, b.Baseline)
	}
	return trees
}
