package app

import (
	"fmt"
	"net/http"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/guard"
)

const (
	boxesPerPage = 25
	// maxShown is how many of each kind of waiting thing a page has. The others move up as these are answered.
	maxShown = 50
)

// waiting is what waits for a person.
type waiting struct {
	Prompts            []prompt
	Takeovers, Reviews []api.Box
	Count, NotShown    int
	MayAct             bool
}

type prompt struct {
	guard.Approval
	BoxName string // empty if the box is yet to start
}

// gather sorts out what waits in boxes. onlyBox is empty for the whole team's.
func (v *visit) gather(boxes []api.Box, onlyBox string) (waiting, error) {
	list, err := do[api.ApprovalList](v, "listApprovals", api.Args{"box": onlyBox})
	w, names := waiting{MayAct: v.mayAct()}, map[string]string{}
	for _, b := range boxes {
		names[b.ID] = nameOf(b)
		if b.TakeoverRequest != nil {
			w.Takeovers = admitTo(&w, w.Takeovers, b)
		}
		if b.Review != nil {
			w.Reviews = admitTo(&w, w.Reviews, b)
		}
	}
	for _, approval := range list.Approvals {
		w.Prompts = admitTo(&w, w.Prompts, prompt{approval, names[approval.Box]})
	}
	return w, err
}

func admitTo[T any](w *waiting, kind []T, item T) []T {
	if w.Count++; len(kind) == maxShown {
		w.NotShown++
		return kind
	}
	return append(kind, item)
}

type home struct {
	Waiting waiting
	Boxes   []api.Box
	Stopped bool // the list is of those
	Paging  paging
}

func (v *visit) showHome() error {
	asking, err := do[api.WaitingBoxes](v, "listWaiting", nil)
	if err != nil {
		return err
	}
	w, err := v.gather(asking.Boxes, "")
	if err != nil {
		return err
	}
	args := v.picked("state", "after")
	args["limit"] = boxesPerPage
	list, err := do[api.BoxPage](v, "listBoxes", args)
	if err != nil {
		return err
	}
	title := "Home"
	if w.Count > 0 {
		title = fmt.Sprintf("(%d) Waiting for you", w.Count)
	}
	v.show(http.StatusOK, "home.html", page{Title: title, Live: true, Content: home{w, list.Boxes, args["state"] == "stopped", v.paging(list.Next)}})
	return nil
}
