package app

import (
	"net/http"
	"path"
	"strings"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/web"
)

const reposPath = web.AppPath + "repos"

type reposPage struct {
	spaceLists
	Repos     []api.Repo
	Approvals int // that wait in the team
	// What the visitor's role allows, beyond a retry, which all may ask for.
	Admin, MakesSpaces, DeletesKept bool
}

func (v *visit) showRepos() error {
	list, err := do[api.RepoList](v, "listRepos", nil)
	if err != nil {
		return err
	}
	content := reposPage{Repos: list.Repos, Admin: v.who.Role == auth.Admin, MakesSpaces: v.who.Require(auth.Agent) == nil, DeletesKept: v.mayAct()}
	if content.spaceLists, err = v.listSpaces(); err != nil {
		return err
	}
	if content.Approvals, err = v.countApprovals(); err != nil {
		return err
	}
	v.show(http.StatusOK, "repos.html", page{Title: "Repos and spaces", Live: true, Content: content})
	return nil
}

func (v *visit) countApprovals() (int, error) {
	list, err := do[api.ApprovalList](v, "listApprovals", nil)
	return len(list.Approvals), err
}

func (v *visit) addRepo() error {
	source, field := strings.TrimSpace(v.r.Form.Get("source")), "url"
	if path.IsAbs(source) || !strings.Contains(source, ":") {
		field = "path"
	}
	repo, err := do[api.Repo](v, "createRepo", api.Args{"name": strings.TrimSpace(v.r.Form.Get("name")), field: source})
	if err == nil {
		v.leadTo(reposPath + "/" + repo.ID)
	}
	return err
}

func (v *visit) removeRepo() error {
	_, err := do[any](v, "deleteRepo", v.ofRepo())
	if err == nil {
		v.leadTo(reposPath)
	}
	return err
}

func (v *visit) ofRepo() api.Args { return api.Args{"repo": v.r.PathValue("repo")} }

// leadTo ends a form whose work goes on at another page.
func (v *visit) leadTo(page string) {
	if !v.fromScript() {
		v.redirect(page)
		return
	}
	v.w.Header().Set("Location", page)
	v.w.WriteHeader(http.StatusNoContent)
}
