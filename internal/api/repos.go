package api

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/space"
)

// GitHubPath is followed by a repo's id. A signature stands in for the token.
const GitHubPath = "/webhooks/github/"

// maxEvent is many times a pull request's.
const maxEvent = 2 << 20

// A Repo is what callers see of one.
type Repo struct {
	ID        string         `json:"id"`
	Name      string         `json:"name"`
	Path      string         `json:"path,omitempty" doc:"For admins"`
	URL       string         `json:"url,omitempty"`
	OnHost    bool           `json:"onHost" doc:"Its scripts run on the host, and not isolated"`
	Scripts   *space.Scripts `json:"scripts,omitempty" doc:"For admins"`
	Webhook   *RepoWebhook   `json:"webhook,omitempty" doc:"For admins"`
	CreatedAt time.Time      `json:"createdAt"`
}

// A RepoWebhook is what GitHub needs to tell of merged pull requests.
type RepoWebhook struct {
	URL    string `json:"url"`
	Secret string `json:"secret"`
}

func (c call) describeRepo(r *space.Repo, err error) (Repo, error) {
	if err != nil {
		return Repo{}, err
	}
	described := Repo{ID: r.ID, Name: r.Name, URL: r.URL, OnHost: c.Yard.OnHost(r.Team), CreatedAt: r.CreatedAt}
	if c.who.Role == auth.Admin {
		described.Path, described.Webhook = r.Path, &RepoWebhook{c.Settings().Origin + GitHubPath + r.ID, r.HookSecret}
		described.Scripts = &space.Scripts{Setup: r.Scripts.Setup, Archive: r.Scripts.Archive, Secrets: append([]string{}, r.Scripts.Secrets...)}
	}
	return described, nil
}

// RepoRef names a repo.
type RepoRef struct {
	Repo string `path:"repo" maxLength:"100" doc:"Its id, or its name"`
}

type registerInput struct{ Body space.Registration }

var createRepo = operation[registerInput, Repo]{
	name: "createRepo", summary: "Register a repo, and fetch its history",
	method: http.MethodPost, path: "/v1/repos", status: http.StatusCreated,
	offered: withManyBoxes,
	run: func(ctx context.Context, c call, in *registerInput) (Repo, error) {
		return c.describeRepo(c.Yard.Register(ctx, c.who, in.Body))
	},
}

// A RepoList is a team's, by name.
type RepoList struct {
	Repos []Repo `json:"repos"`
}

var listRepos = operation[struct{}, RepoList]{
	name: "listRepos", summary: "List the team's repos",
	method: http.MethodGet, path: "/v1/repos",
	roles: everyone,
	run: func(_ context.Context, c call, _ *struct{}) (RepoList, error) {
		list := RepoList{Repos: []Repo{}}
		for _, r := range c.Yard.Repos(c.who.Team) {
			described, _ := c.describeRepo(r, nil)
			list.Repos = append(list.Repos, described)
		}
		return list, nil
	},
}

var getRepo = operation[RepoRef, Repo]{
	name: "getRepo", summary: "Describe a repo",
	method: http.MethodGet, path: "/v1/repos/{repo}",
	roles: everyone,
	run: func(_ context.Context, c call, in *RepoRef) (Repo, error) {
		return c.describeRepo(c.Yard.Repo(c.who.Team, in.Repo))
	},
}

var deleteRepo = operation[RepoRef, OK]{
	name: "deleteRepo", summary: "Remove a repo. Its spaces go on",
	method: http.MethodDelete, path: "/v1/repos/{repo}",
	run: func(_ context.Context, c call, in *RepoRef) (OK, error) {
		return OK{true}, c.Yard.Unregister(c.who.Team, in.Repo)
	},
}

type scriptsInput struct {
	RepoRef
	Body space.ScriptChange
}

var setScripts = operation[scriptsInput, Repo]{
	name: "setScripts", summary: "Write a repo's setup or archive script",
	method: http.MethodPut, path: "/v1/repos/{repo}/scripts",
	judge: func(ctx context.Context, c call, in *scriptsInput) error {
		r, err := c.Yard.Repo(c.who.Team, in.Repo)
		if err == nil && in.Body.Setup != nil {
			err = c.Yard.Admit(ctx, c.who, r, space.Setup, in.Body.Setup)
		}
		if err == nil && in.Body.Archive != nil {
			err = c.Yard.Admit(ctx, c.who, r, space.Archive, in.Body.Archive)
		}
		return err
	},
	run: func(_ context.Context, c call, in *scriptsInput) (Repo, error) {
		return c.describeRepo(c.Yard.SetScripts(c.who, in.Repo, in.Body))
	},
}

// A TestRequest is a script to try.
type TestRequest struct {
	Kind   space.Kind `json:"kind" enum:"setup,archive"`
	Script *string    `json:"script,omitempty" doc:"Default: the one that is saved"`
}

type testInput struct {
	RepoRef
	Body TestRequest
	repo *space.Repo
}

// A TestRun has begun.
type TestRun struct {
	SpaceID string `json:"spaceId" doc:"That of its run"`
}

var testScript = operation[testInput, TestRun]{
	name: "testScript", summary: "Run a script in a checkout of its own, which is then destroyed",
	method: http.MethodPost, path: "/v1/repos/{repo}/runs", status: http.StatusAccepted,
	judge: func(ctx context.Context, c call, in *testInput) (err error) {
		if in.repo, err = c.Yard.Repo(c.who.Team, in.Repo); err != nil {
			return err
		}
		if saved := in.repo.Scripts; in.Body.Script == nil {
			in.Body.Script = saved.Of(in.Body.Kind)
			return nil
		}
		return c.Yard.Admit(ctx, c.who, in.repo, in.Body.Kind, in.Body.Script)
	},
	run: func(_ context.Context, c call, in *testInput) (TestRun, error) {
		if *in.Body.Script == "" {
			return TestRun{}, problem.Invalid.New("Write one first.", "script: there is no %s script to run", in.Body.Kind)
		}
		id, err := c.Yard.Test(c.who, in.repo, in.Body.Kind, *in.Body.Script)
		return TestRun{id}, err
	},
}

// A RunList is a repo's latest runs, newest first.
type RunList struct {
	Runs []space.Run `json:"runs"`
}

var listRuns = operation[RepoRef, RunList]{
	name: "listRuns", summary: "List the latest 25 runs of a repo's scripts",
	method: http.MethodGet, path: "/v1/repos/{repo}/runs",
	roles: everyone,
	run: func(_ context.Context, c call, in *RepoRef) (RunList, error) {
		r, err := c.Yard.Repo(c.who.Team, in.Repo)
		if err != nil {
			return RunList{}, err
		}
		return RunList{c.Yard.Runs(r)}, nil
	},
}

var watchRuns = operation[RepoRef, *box.Feed[space.Run]]{
	name: "repos.watchScriptRuns", summary: "Stream a repo's runs, oldest first, and then each again whenever it changes",
	method: http.MethodGet, path: "/v1/repos/{repo}/runs/stream",
	roles: everyone,
	run: func(ctx context.Context, c call, in *RepoRef) (*box.Feed[space.Run], error) {
		r, err := c.Yard.Repo(c.who.Team, in.Repo)
		if err != nil {
			return nil, err
		}
		return c.Yard.WatchRuns(ctx, r), nil
	},
}

func (g *Gateway) hearGitHub(w http.ResponseWriter, r *http.Request) error {
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxEvent))
	if err != nil {
		return problem.RequestTooLarge.New("Have the webhook send only pull requests.", "the event was cut off, or has over %d bytes", maxEvent)
	}
	marked, err := g.Yard.HearGitHub(r.PathValue("repo"), r.Header.Get("X-Hub-Signature-256"), body)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_ = marshal(w, map[string][]string{"spaces": marked}) // a client that has left needs no answer
	return nil
}
