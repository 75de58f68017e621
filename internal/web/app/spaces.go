package app

import (
	"slices"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/space"
)

const spacesPerPage = 25

// spaceLists are one page of the team's spaces and, after those, of its kept work. Each is newest first.
type spaceLists struct {
	Spaces []spaceCard
	Kept   []api.Space
	Paging paging
}

type spaceCard struct {
	api.Space
	HasBox bool // a space names its box before that exists
}

func (v *visit) listSpaces() (lists spaceLists, _ error) {
	current, err := do[api.SpaceList](v, "listSpaces", nil)
	if err != nil {
		return lists, err
	}
	kept, err := do[api.SpaceList](v, "listSpaces", api.Args{"state": space.Removed})
	if err != nil {
		return lists, err
	}
	all, next := slices.Concat(kept.Spaces, current.Spaces), ""
	slices.Reverse(all)
	all = all[1+slices.IndexFunc(all, func(s api.Space) bool { return s.ID == v.r.Form.Get("after") }):]
	if len(all) > spacesPerPage {
		all, next = all[:spacesPerPage], all[spacesPerPage-1].ID
	}
	for _, s := range all {
		if s.State == space.Removed {
			lists.Kept = append(lists.Kept, s)
			continue
		}
		_, err := v.g.Fleet.Find(v.who.Team, s.BoxID)
		lists.Spaces = append(lists.Spaces, spaceCard{s, err == nil})
	}
	lists.Paging = v.paging(next)
	return lists, nil
}

func onSpace(operation string) func(*visit) error {
	return func(v *visit) error { return v.act(operation, api.Args{"spaceId": v.r.PathValue("id")}) }
}

func (v *visit) restoreSpace() error {
	return v.act("createSpace", api.Args{"restore": v.r.PathValue("id")})
}
