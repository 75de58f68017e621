package workcopy

import (
	"cmp"
	"fmt"
	"slices"
)

// A rewrite turns a working copy into a snapshot. It is in the record while it
// runs, so that the next command finishes it after a kill.
type rewrite struct {
	Branch  string   `json:"branch"`
	From    digest   `json:"from"` // none for the first copy
	To      digest   `json:"to"`
	Rebases []string `json:"rebases"` // the working copies whose baseline To then is
}

// overwrite first keeps the working copy as a checkpoint, unless a snapshot that stays has it.
func (s *session) overwrite(r rewrite, command string) (kept string, _ error) {
	now, err := s.snapshot(s.at(r.Branch))
	if err != nil {
		return "", err
	}
	staying := append(s.lasting(), r.To)
	if !slices.Contains(r.Rebases, r.Branch) {
		staying = append(staying, *s.baselineOf(r.Branch))
	}
	if r.From = now.id; !slices.Contains(staying, now.id) {
		kept = s.keepUnsaved(r.Branch, now, command)
	}
	s.Pending = &r
	if err := s.commit(); err != nil {
		return "", err
	}
	s.announce(kept, r.Branch)
	return kept, s.finishRewrite(now)
}

// resume finishes a rewrite that was killed. The user may have worked on since.
func (s *session) resume() error {
	r := s.Pending
	if r == nil {
		return nil
	}
	s.notify("finishing a command that was interrupted in %s", s.at(r.Branch).Dir())
	if r.Branch != "" {
		if err := s.needBranch(r.Branch); err != nil {
			return err
		}
	}
	now, err := s.snapshot(s.at(r.Branch))
	if err != nil {
		return err
	}
	from := topOf(cmp.Or(r.From, r.To))
	if known, err := s.isMixOf(now, from, topOf(r.To)); err != nil {
		return err
	} else if !known {
		kept := s.keepUnsaved(r.Branch, now, "finishing an interrupted command")
		if err := s.commit(); err != nil {
			return err
		}
		s.announce(kept, r.Branch)
	}
	return s.finishRewrite(now)
}

// isMixOf reports whether each file below n is at the same place in a or in b.
func (s *session) isMixOf(n, a, b *node) (bool, error) {
	if !n.isKept() || n.same(a) || n.same(b) {
		return true, nil
	} else if !n.isDir() {
		return false, nil
	}
	inA, errA := s.store.list(a)
	inB, errB := s.store.list(b)
	if err := cmp.Or(errA, errB); err != nil {
		return false, err
	}
	for i := range n.children {
		child := &n.children[i]
		if known, err := s.isMixOf(child, named(inA, child.name), named(inB, child.name)); !known {
			return false, err
		}
	}
	return true, nil
}

// finishRewrite does all that it can. What fails would fail again, so it is not left pending.
func (s *session) finishRewrite(now *node) error {
	r, w := s.Pending, rewriter{session: s}
	if top, err := openDir(s.at(r.Branch).Dir()); w.ok(err) {
		w.entries(top, now, topOf(r.To))
		top.close()
	}
	if s.Pending = nil; len(w.failures) == 0 {
		for _, name := range r.Rebases {
			*s.baselineOf(name) = r.To
		}
	}
	if err := s.commit(); err != nil || len(w.failures) == 0 {
		return err
	}
	return fmt.Errorf("%w\nAll but %d entries were rewritten; run the command again once they can be", w.failures[0], len(w.failures))
}
