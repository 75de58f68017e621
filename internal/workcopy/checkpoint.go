package workcopy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// A Checkpoint is a snapshot with a name.
type Checkpoint struct {
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"createdAt"`
	Branch    string    `json:"branch,omitempty"` // where it was taken
	Automatic bool      `json:"automatic"`
	Before    string    `json:"before,omitempty"` // the command that an automatic one was taken for
}

const maxName = 60 // characters, so that any fits in a file's name

// checkName refuses two names that differ only in case, which macOS takes for one.
func checkName[T any](what, name string, all []T, nameOf func(T) string) error {
	if valid, _ := regexp.MatchString(`^[\pL\pN][\pL\pN._-]*$`, name); !valid || utf8.RuneCountInString(name) > maxName {
		return fmt.Errorf("%q cannot name a %s; use up to %d letters, digits, dots, dashes and underscores, and start with a letter or digit", name, what, maxName)
	}
	if i := slices.IndexFunc(all, func(other T) bool { return strings.EqualFold(nameOf(other), name) }); i >= 0 {
		return fmt.Errorf("the %s %q exists already; choose another name, or delete it first", what, nameOf(all[i]))
	}
	return nil
}

func (r *record) checkCheckpointName(name string) error {
	return checkName("checkpoint", name, r.Checkpoints, func(c checkpoint) string { return c.Name })
}

// numberedName never gives the same twice, so that one in an old message cannot mean something else.
func (r *record) numberedName(prefix string) string {
	for {
		r.Numbered++
		if name := fmt.Sprint(prefix, "-", r.Numbered); r.checkCheckpointName(name) == nil {
			return name
		}
	}
}

// CreateCheckpoint saves the working copy. It makes up a name if there is none.
func (w Workspace) CreateCheckpoint(name string) (made Checkpoint, err error) {
	err = w.do(func(s *session) error {
		if name == "" {
			name = s.numberedName("checkpoint")
		}
		if err := s.checkCheckpointName(name); err != nil {
			return err
		}
		now, err := s.snapshot(w)
		if err != nil {
			return err
		}
		made = Checkpoint{Name: name, CreatedAt: time.Now().UTC(), Branch: w.branch}
		s.Checkpoints = append(s.Checkpoints, checkpoint{made, now.id})
		return s.commit()
	})
	return made, err
}

func (s *session) keepUnsaved(branch string, now *node, before string) string {
	made := Checkpoint{Name: s.numberedName("auto"), CreatedAt: time.Now().UTC(), Branch: branch, Automatic: true, Before: before}
	s.Checkpoints = append(s.Checkpoints, checkpoint{made, now.id})
	return made.Name
}

// announce says how to get back what keepUnsaved has kept, once that is committed.
func (s *session) announce(kept, branch string) {
	if kept == "" {
		return
	}
	how := "checkpoint restore " + kept
	if _, err := s.findBranch(branch); branch != "" && err != nil {
		how = "branch create " + kept + " " + branch
	} else if branch != s.branch {
		how += " --workspace-root " + shellQuoted(s.at(branch).Dir())
	}
	s.notify("kept unsaved work as the checkpoint %s; to get it back: boxgate local %s", kept, how)
}

func shellQuoted(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// ListCheckpoints lists those of the root and all branches, oldest first.
func (w Workspace) ListCheckpoints() ([]Checkpoint, error) {
	all := []Checkpoint{}
	err := w.do(func(s *session) error {
		for _, c := range s.Checkpoints {
			all = append(all, c.Checkpoint)
		}
		return nil
	})
	return all, err
}

// RestoreCheckpoint makes the working copy what a checkpoint is. The baseline stays.
func (w Workspace) RestoreCheckpoint(name string) (kept string, err error) {
	err = w.do(func(s *session) error {
		c, err := s.checkpoint(name)
		if err == nil {
			kept, err = s.overwrite(rewrite{Branch: w.branch, To: c.Tree}, "checkpoint restore "+name)
		}
		return err
	})
	return kept, err
}

// DeleteCheckpoints deletes all or none, and frees what only they held. Branches made from them stay.
func (w Workspace) DeleteCheckpoints(names ...string) error {
	return w.do(func(s *session) error {
		for _, name := range names {
			if _, err := s.checkpoint(name); err != nil {
				return err
			}
		}
		s.Checkpoints = slices.DeleteFunc(s.Checkpoints, func(c checkpoint) bool { return slices.Contains(names, c.Name) })
		return s.commitAndCollect()
	})
}
