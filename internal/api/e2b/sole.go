package e2b

import (
	"net/http"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/problem"
)

// served reports whether this is boxgate serve, whose one sandbox the SDK can neither make nor end.
func (c *call) served() bool { return c.Settings().Workspace != "" }

// admitToSole answers a create with that sandbox.
func (c *call) admitToSole(customized bool) error {
	if customized {
		return problem.Invalid.New("Give envs to each command.", "boxgate serve has one sandbox already, which cannot be given envs or metadata")
	}
	page, err := do[api.BoxPage](c, "listBoxes", nil)
	if err != nil {
		return err
	}
	for _, b := range page.Boxes {
		return c.admit(http.StatusCreated, b)
	}
	return problem.NotFound.New("Use a token of the team default.", "this team has no sandbox")
}
