package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/boxgate/boxgate/internal/box"
)

// WaitingBoxes are those with a review, a takeover request or an approval, oldest first.
type WaitingBoxes struct {
	Boxes []Box `json:"boxes"`
}

var listWaiting = operation[struct{}, WaitingBoxes]{
	name: "listWaiting", summary: "List the boxes in which something waits for a person",
	method: http.MethodGet, path: "/v1/waiting",
	roles: everyone,
	run: func(_ context.Context, c call, _ *struct{}) (WaitingBoxes, error) {
		list := WaitingBoxes{[]Box{}}
		for b := range c.Fleet.All() {
			if b.Team() != c.who.Team || b.State() == box.Stopped {
				continue
			}
			if described := c.describe(b); described.Review != nil || described.TakeoverRequest != nil || len(described.Approvals) > 0 {
				list.Boxes = append(list.Boxes, described)
			}
		}
		slices.SortFunc(list.Boxes, func(a, b Box) int { return a.CreatedAt.Compare(b.CreatedAt) })
		return list, nil
	},
}
