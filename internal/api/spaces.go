package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/space"
)

// A Space is what callers see of one.
type Space struct {
	ID        string         `json:"id"`
	Name      string         `json:"name"`
	State     space.State    `json:"state" enum:"provisioning,ready,failed,removing,removed"`
	BoxID     string         `json:"boxId" doc:"Its latest box, or the one that it has once it is ready"`
	Repos     []SpaceRepo    `json:"repos"`
	Failure   *space.Failure `json:"failure,omitempty"`
	Ending    string         `json:"ending,omitempty" doc:"Why it goes as soon as nothing runs or waits in it"`
	Kept      *space.Kept    `json:"kept,omitempty" doc:"Of a removed space that had unpushed work"`
	CreatedAt time.Time      `json:"createdAt"`
}

// A SpaceRepo is checked out at /work/<name>.
type SpaceRepo struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Branch string `json:"branch" doc:"The one that it began on"`
}

func describeSpace(r *space.Record, err error) (Space, error) {
	if err != nil {
		return Space{}, err
	}
	described := Space{ID: r.ID, Name: r.Name, State: r.State, BoxID: r.BoxID, Failure: r.Failure, Ending: r.Ending, Kept: r.Kept, CreatedAt: r.CreatedAt}
	for _, c := range r.Checkouts {
		described.Repos = append(described.Repos, SpaceRepo{c.RepoID, c.Name, c.Branch})
	}
	return described, nil
}

func (c call) awaitSpace(ctx context.Context, id string, waitSec int) (Space, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(waitSec)*time.Second)
	defer cancel()
	return describeSpace(c.Yard.Await(ctx, c.who.Team, id))
}

// SpaceRef names a space.
type SpaceRef struct {
	SpaceID string `path:"spaceId" maxLength:"64"`
}

// SpaceWait is part of a request that provisions a space.
type SpaceWait struct {
	WaitSec int `json:"waitSec,omitempty" minimum:"0" maximum:"86400" doc:"How many seconds to wait at most until it is ready or has failed"`
}

// A SpaceRequest describes a new space.
type SpaceRequest struct {
	space.Request
	SpaceWait
}

type spaceInput struct{ Body SpaceRequest }

var createSpace = operation[spaceInput, Space]{
	name: "createSpace", summary: "Make a space: a box with its own checkouts of repos",
	method: http.MethodPost, path: "/v1/spaces", status: http.StatusCreated,
	roles: agents, offered: withManyBoxes,
	check: func(in *spaceInput) error { return in.Body.Check() },
	run: func(ctx context.Context, c call, in *spaceInput) (Space, error) {
		draft, err := c.Fleet.Draft(c.who.Team, box.Request{})
		if err != nil {
			return Space{}, err
		}
		made, err := c.Yard.Create(c.who.Team, in.Body.Request, draft)
		if err != nil {
			return Space{}, err
		}
		return c.awaitSpace(ctx, made.ID, in.Body.WaitSec)
	},
}

type spacesInput struct {
	State space.State `query:"state" enum:"provisioning,ready,failed,removing,removed" doc:"Default: all but removed, which are those whose unpushed work is kept"`
}

// A SpaceList is a team's, oldest first.
type SpaceList struct {
	Spaces []Space `json:"spaces"`
}

var listSpaces = operation[spacesInput, SpaceList]{
	name: "listSpaces", summary: "List the team's spaces",
	method: http.MethodGet, path: "/v1/spaces",
	roles: everyone, filters: true,
	run: func(_ context.Context, c call, in *spacesInput) (SpaceList, error) {
		list := SpaceList{Spaces: []Space{}}
		for _, r := range c.Yard.Spaces(c.who.Team, in.State) {
			described, _ := describeSpace(r, nil)
			if r.Failure != nil {
				described.Failure = r.Failure.Brief()
			}
			list.Spaces = append(list.Spaces, described)
		}
		return list, nil
	},
}

type awaitSpaceInput struct {
	SpaceRef
	WaitSec int `query:"waitSec" minimum:"0" maximum:"86400" doc:"How many seconds to wait at most until it is ready or has failed"`
}

var getSpace = operation[awaitSpaceInput, Space]{
	name: "getSpace", summary: "Describe a space, or wait for it",
	method: http.MethodGet, path: "/v1/spaces/{spaceId}",
	roles: everyone,
	run: func(ctx context.Context, c call, in *awaitSpaceInput) (Space, error) {
		return c.awaitSpace(ctx, in.SpaceID, in.WaitSec)
	},
}

type retryInput struct {
	SpaceRef
	Body *SpaceWait
}

var retrySpace = operation[retryInput, Space]{
	name: "retrySpace", summary: "Set a failed space up again, from clean checkouts",
	method: http.MethodPost, path: "/v1/spaces/{spaceId}/retry",
	roles: everyone,
	run: func(ctx context.Context, c call, in *retryInput) (Space, error) {
		if err := c.Yard.Retry(c.who.Team, in.SpaceID); err != nil {
			return Space{}, err
		}
		return c.awaitSpace(ctx, in.SpaceID, cmp.Or(in.Body, &SpaceWait{}).WaitSec)
	},
}

var deleteSpace = operation[SpaceRef, Space]{
	name: "deleteSpace", summary: "Stop a space's box, run its archive scripts, keep any unpushed work, and destroy its checkouts",
	method: http.MethodDelete, path: "/v1/spaces/{spaceId}",
	roles: agents,
	run: func(_ context.Context, c call, in *SpaceRef) (Space, error) {
		return describeSpace(c.Yard.Remove(c.who.Team, in.SpaceID, "it was deleted by "+c.who.Name))
	},
}

var markMerged = operation[SpaceRef, Space]{
	name: "markMerged", summary: "Have a space removed as soon as nothing runs or waits in it",
	method: http.MethodPost, path: "/v1/spaces/{spaceId}/merged",
	roles: everyone,
	run: func(_ context.Context, c call, in *SpaceRef) (Space, error) {
		return describeSpace(c.Yard.MarkMerged(c.who.Team, in.SpaceID))
	},
}

var deleteKept = operation[SpaceRef, OK]{
	name: "deleteKept", summary: "Delete the unpushed work of a removed space, for good",
	method: http.MethodDelete, path: "/v1/spaces/{spaceId}/kept",
	roles: humans,
	run: func(_ context.Context, c call, in *SpaceRef) (OK, error) {
		return OK{true}, c.Yard.DeleteKept(c.who.Team, in.SpaceID)
	},
}
