package workcopy

// Apply makes the working copy's content the baseline. In a branch, it is [Workspace.ApplyBranch].
// Like all that overwrites, it returns the name of the automatic checkpoint, if it made one.
func (w Workspace) Apply() (kept string, err error) {
	if w.branch != "" {
		return w.ApplyBranch(w.branch)
	}
	return "", w.do(func(s *session) error {
		now, err := s.snapshot(w)
		if err != nil {
			return err
		}
		s.Baseline = now.id
		return s.commitAndCollect()
	})
}

// Discard makes the working copy what its baseline is.
func (w Workspace) Discard() (kept string, err error) {
	err = w.do(func(s *session) error {
		kept, err = s.overwrite(rewrite{Branch: w.branch, To: *s.baselineOf(w.branch)}, "discard")
		return err
	})
	return kept, err
}
