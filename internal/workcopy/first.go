package workcopy

import "cmp"

// adopt starts a workspace from what its directory holds.
func (s *session) adopt() error {
	top, err := s.snapshot(s.Workspace)
	if err != nil {
		return err
	}
	s.Origin, s.Baseline = top.id, top.id
	return s.commit()
}

// copySource builds the first copy aside, and moves it in once it is whole.
func (s *session) copySource() error {
	// As with cp, nothing waits for the disk: all of this is in the source too.
	s.store.hasty = true
	reader := scanner{session: s, keep: true, foreign: true}
	var top node
	if err := reader.scan(string(s.Source), &top); err != nil {
		return err
	}
	repositories, err := reader.detachRepositories(&top, string(s.Source), "")
	if err := cmp.Or(err, s.store.flush()); err != nil {
		return err
	}
	staged, err := s.stageCopy(&top)
	if err != nil {
		return err
	}
	path := s.scratch.join(staged)
	if err := cmp.Or(forgetWorktrees(path, repositories), excludeState(path)); err != nil {
		return err
	}
	if err := (&scanner{session: s, keep: true}).scan(path, &top); err != nil {
		return err
	}
	s.Origin, s.Baseline, s.Pending = top.id, top.id, &rewrite{To: top.id}
	if err := cmp.Or(s.saveIndex(s.Workspace, &top), s.commit()); err != nil {
		return err
	}
	if err := s.moveIn(path, &top); err != nil {
		return err
	}
	s.Pending = nil
	return s.commit()
}

func (s *session) moveIn(staged string, top *node) error {
	from, err := openDir(staged)
	if err != nil {
		return err
	}
	defer from.close()
	to, err := openDir(s.root)
	if err != nil {
		return err
	}
	defer to.close()
	for i := range top.children {
		if child := &top.children[i]; child.isKept() {
			if err := from.move(child.name, to, child); err != nil {
				return err
			}
		}
	}
	return nil
}
