package app

import (
	"net/http"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/web"
)

type boxPage struct {
	api.Box
	Waiting     waiting
	Earlier     []api.PastCard
	Holding     bool // the visitor is among its holders
	EndsAll     bool // the visitor's hand-back ends every hold
	ViewerError error
}

func (v *visit) showBox() error {
	b, err := look[api.Box](v, "getBox")
	if err != nil {
		return err
	}
	content := boxPage{Box: b, EndsAll: v.who.Role == auth.Admin, ViewerError: web.CheckViewer()}
	if content.Waiting, err = v.gather([]api.Box{b}, b.ID); err != nil {
		return err
	}
	list, err := look[api.CardList](v, "listReviews")
	if err != nil {
		return err
	}
	for _, r := range list.Reviews {
		if r.Outcome != "" {
			content.Earlier = append(content.Earlier, r)
		}
	}
	if found, err := v.g.Fleet.Find(v.who.Team, b.ID); err == nil {
		content.Holding = found.HeldBy(v.who.ID) // the status has only names, which two tokens can share
	}
	v.show(http.StatusOK, "box.html", page{Title: nameOf(b), Live: true, Content: content})
	return nil
}

func (v *visit) openReview() error {
	link, err := v.g.OpenReviewURL(v.who.Identity, v.r.PathValue("id"))
	if err == nil {
		v.redirect(link)
	}
	return err
}

func (v *visit) serveScreen() error {
	return v.g.ServeScreen(v.w, v.r, v.who.Identity, v.r.PathValue("id"))
}

func (v *visit) showReport() error {
	// Without peek, an admin's look would tell the agent's runner that the agent has it.
	report, err := do[api.Report](v, "getReport", api.Args{"reportId": v.r.PathValue("id"), "peek": true})
	if err == nil {
		v.show(http.StatusOK, "report.html", page{Title: "Report", Content: report})
	}
	return err
}
