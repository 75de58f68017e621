package box

import (
	"path"

	"github.com/boxgate/boxgate/internal/auth"
)

// Sole returns the one box of a fleet that works in a directory, which may have moved since the last time.
func (f *Fleet) Sole(dir string) (*Box, error) {
	for b := range f.All() {
		if err := b.edit(func(r *Record) error { r.Root = dir; return nil }); err != nil {
			return nil, err
		}
		return b, b.Wake()
	}
	draft, err := f.Draft(auth.DefaultTeam, Request{Name: path.Base(dir), E2B: true})
	if err != nil {
		return nil, err
	}
	draft.record.Root = dir
	return f.Create(draft)
}
