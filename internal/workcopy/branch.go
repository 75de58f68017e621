package workcopy

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/boxgate/boxgate/internal/tree"
)

// A Branch is a further working copy, made from a checkpoint.
type Branch struct {
	Name       string    `json:"name"`
	Checkpoint string    `json:"checkpoint"`
	CreatedAt  time.Time `json:"createdAt"`
	Path       string    `json:"path"`
}

func (s *session) describe(b branch) Branch {
	return Branch{b.Name, b.Checkpoint, b.CreatedAt, s.at(b.Name).Dir()}
}

// Branch returns a branch of the same root, and records it as the last used.
func (w Workspace) Branch(name string) (Workspace, error) {
	if err := w.do(func(s *session) error { return s.needBranch(name) }); err != nil {
		return w, err
	}
	w.at(name).remember()
	return w.at(name), nil
}

// ListBranches lists the root's branches, oldest first.
func (w Workspace) ListBranches() ([]Branch, error) {
	all := []Branch{}
	err := w.do(func(s *session) error {
		for _, b := range s.Branches {
			all = append(all, s.describe(b))
		}
		return nil
	})
	return all, err
}

// CreateBranch makes a working copy whose baseline is a checkpoint.
func (w Workspace) CreateBranch(from, name string) (made Branch, err error) {
	err = w.do(func(s *session) error {
		c, err := s.checkpoint(from)
		if err := cmp.Or(err, checkName("branch", name, s.Branches, func(b branch) string { return b.Name })); err != nil {
			return err
		}
		b := branch{name, from, time.Now().UTC(), c.Tree}
		if made = s.describe(b); exists(made.Path) {
			return fmt.Errorf("%s is in the way; move it, or choose another name", made.Path)
		}
		s.Stray = name
		if err := s.commit(); err != nil {
			return err
		}
		if err := s.buildBranch(b); err != nil {
			return err
		}
		s.Branches, s.Stray = append(s.Branches, b), ""
		return s.commit()
	})
	return made, err
}

func (s *session) buildBranch(b branch) error {
	top := topOf(b.Baseline)
	if err := s.store.load(top); err != nil {
		return err
	}
	borrowTimes(top, s.at("").loadIndex())
	staged, err := s.stageCopy(top)
	if err != nil {
		return err
	}
	if err := s.saveIndex(s.at(b.Name), top); err != nil {
		return err
	}
	return os.Rename(s.scratch.join(staged), s.at(b.Name).Dir())
}

// borrowTimes dates the files that the root has too as they are there, so that make sees the same in both.
func borrowTimes(n, inRoot *node) {
	for child, theirs := range paired(n.children, inRoot.children) {
		if child.isDir() && theirs != nil {
			borrowTimes(child, theirs)
		} else if child.same(theirs) {
			child.stamp.mtime = theirs.stamp.mtime
		}
	}
}

// needBranch checks that there is such a branch, and builds it again if its directory has been removed.
func (s *session) needBranch(name string) error {
	b, err := s.findBranch(name)
	if err != nil || exists(s.at(name).Dir()) {
		return err
	}
	s.notify("the directory of the branch %s has been removed; making it again from its baseline", name)
	return s.buildBranch(*b)
}

// dropStray removes the files of a branch that has been deleted, or whose making was cut short.
func (s *session) dropStray() error {
	if s.Stray == "" {
		return nil
	}
	stray := s.at(s.Stray)
	s.warn("remove all of the branch "+s.Stray, errors.Join(tree.Remove(stray.indexPath()), tree.Remove(stray.dataDir()), tree.Remove(stray.Dir())))
	s.Stray = ""
	return s.commit()
}

// ApplyBranch gives the root a branch's content, which becomes the baseline of both.
func (w Workspace) ApplyBranch(name string) (kept string, err error) {
	err = w.do(func(s *session) error {
		if err := s.needBranch(name); err != nil {
			return err
		}
		theirs, err := s.snapshot(s.at(name))
		if err != nil {
			return err
		}
		if kept, err = s.overwrite(rewrite{To: theirs.id, Rebases: []string{"", name}}, "branch apply "+name); err != nil {
			return err
		}
		return s.collect()
	})
	return kept, err
}

// DeleteBranch first keeps the branch as a checkpoint if it has work that is nowhere else.
func (w Workspace) DeleteBranch(name string) (kept string, err error) {
	err = w.do(func(s *session) error {
		if _, err := s.findBranch(name); err != nil {
			return err
		}
		if IsServed(s.at(name).dataDir()) {
			return fmt.Errorf("the branch %s is being served; stop its server first", name)
		}
		if exists(s.at(name).Dir()) {
			now, err := s.snapshot(s.at(name))
			if err != nil {
				return err
			}
			if lost := now.unreadablePath(); lost != "" {
				return errUnreadable(filepath.Join(s.at(name).Dir(), lost))
			}
			if !slices.Contains(append(s.lasting(), s.Baseline), now.id) {
				kept = s.keepUnsaved(name, now, "branch delete "+name)
			}
		}
		s.Branches = slices.DeleteFunc(s.Branches, func(b branch) bool { return b.Name == name })
		s.Stray = name
		if err := s.commit(); err != nil {
			return err
		}
		s.announce(kept, name)
		if pointed() == s.at(name).Dir() {
			s.at("").remember()
		}
		return cmp.Or(s.dropStray(), s.collect())
	})
	return kept, err
}
