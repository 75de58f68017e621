package api

import (
	"cmp"
	"context"
	"net/http"
	"reflect"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/guard"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/space"
)

// A BoxRequest describes a new box, and the space that it is to be in, if any.
type BoxRequest struct {
	box.Request
	Repos  []string `json:"repos,omitempty" maxItems:"16" doc:"Registered repos, by id or name: the box is in a new space, with each checked out and set up at /work/<name>"`
	Branch string   `json:"branch,omitempty" maxLength:"200" doc:"With repos: the branch to work on, which is made unless the repo has it. Default: a new one"`
	Base   string   `json:"base,omitempty" maxLength:"200" doc:"With repos: where a new branch starts. Default: the repo's HEAD"`
	Space  string   `json:"space,omitempty" maxLength:"64" doc:"A space to go back into, as it was left. If its box has not stopped, that is the one"`
}

func (r *BoxRequest) newSpace() space.Request {
	return space.Request{Name: r.Name, Repos: r.Repos, Branch: r.Branch, Base: r.Base}
}

type createInput struct {
	Body  *BoxRequest
	draft *box.Draft
	birth guard.Birth
}

var createBox = operation[createInput, Box]{
	name: "createBox", summary: "Start a box",
	method: http.MethodPost, path: "/v1/boxes", status: http.StatusCreated,
	roles: agents, offered: withManyBoxes,
	check: func(in *createInput) error {
		in.Body = cmp.Or(in.Body, &BoxRequest{})
		switch req := in.Body; {
		case len(req.Repos) > 0 && req.Space+req.Restore != "" || req.Space != "" && req.Restore != "":
			return problem.Invalid.New("Give one of them.", "repos, space and restore each say where the box's files come from")
		case len(req.Repos) > 0:
			return req.newSpace().Check()
		case req.Branch+req.Base != "":
			return problem.Invalid.New("Add repos, or leave them out.", "branch and base go with repos")
		}
		return nil
	},
	judge: func(ctx context.Context, c call, in *createInput) (err error) {
		if err := c.followSpace(ctx, in.Body); err != nil {
			return err
		}
		if in.draft, err = c.Fleet.Draft(c.who.Team, in.Body.Request); err != nil {
			return err
		}
		docket, services := c.docketFor(in.draft.ID(), box.WorkDir, c.Fleet.Settings().Runtime.ChecksSpawns()), in.draft.Services()
		docket.who.Birth = &in.birth
		for i := 0; i < len(services) && err == nil; i++ {
			services[i].Clearance, err = docket.service(ctx, box.Service{}, services[i])
		}
		if err != nil {
			c.Guard.EndBirth(&in.birth, false)
		}
		return err
	},
	run: func(ctx context.Context, c call, in *createInput) (Box, error) {
		b, err := c.start(ctx, in.Body, in.draft)
		if c.Guard.EndBirth(&in.birth, err == nil); err != nil {
			return Box{}, err
		}
		return c.describe(b), nil
	},
}

// followSpace makes going back into a space and restoring its last box one and the same.
func (c call) followSpace(ctx context.Context, req *BoxRequest) error {
	if restored, err := c.Fleet.Find(c.who.Team, req.Restore); err == nil && restored.State() == box.Stopped {
		req.Space = restored.Space()
	}
	if req.Space == "" {
		return nil
	}
	s, err := c.Yard.Await(ctx, c.who.Team, req.Space)
	if err != nil {
		return err
	}
	settings := req.Request
	settings.Restore = ""
	switch last, err := c.Fleet.Find(c.who.Team, s.BoxID); {
	case err != nil:
	case last.State() == box.Stopped:
		req.Restore = cmp.Or(req.Restore, last.ID())
	case !reflect.ValueOf(settings).IsZero():
		return problem.Conflict.New("Give space alone to use that one, or stop it first.", "space %s has the box %s already, which cannot be given other settings", s.ID, last.ID())
	}
	return nil
}

func (c call) start(ctx context.Context, req *BoxRequest, draft *box.Draft) (*box.Box, error) {
	if len(req.Repos) > 0 {
		made, err := c.Yard.Create(c.who.Team, req.newSpace(), draft)
		if err == nil {
			_, err = c.Yard.Await(ctx, c.who.Team, made.ID)
		}
		if err != nil {
			return nil, err
		}
		req.Space = made.ID
	}
	if req.Space != "" {
		return c.Yard.Enter(c.who.Team, req.Space, draft)
	}
	return c.Fleet.Create(draft)
}
