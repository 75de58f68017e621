package app

import (
	"net/http"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/problem"
)

// act carries out a form's operation, and leads back to the form's page.
func (v *visit) act(operation string, args api.Args) error {
	if _, err := do[any](v, operation, args); err != nil {
		return err
	}
	if v.fromScript() {
		v.w.WriteHeader(http.StatusNoContent)
	} else {
		v.redirect(v.previousPage())
	}
	return nil
}

func (v *visit) answer(operation string) error {
	args := v.picked("scope", "note")
	args["approvalId"] = v.r.PathValue("id")
	err := v.act(operation, args)
	if problem.Is(err, problem.NotFound) {
		return problem.NotFound.New("", "that no longer waits: it was answered, or its time ran out")
	}
	return err
}

func (v *visit) takeOver() error { return v.act("takeOver", api.Args{"id": v.r.PathValue("id")}) }

// stayActive is a holder's sign of life, as any call of theirs on the box is. It takes no hold anew.
func (v *visit) stayActive() error { return v.act("getBox", api.Args{"id": v.r.PathValue("id")}) }

func (v *visit) handBack() error {
	args := v.picked("message")
	args["id"] = v.r.PathValue("id")
	return v.act("handBackWith", args)
}

func (v *visit) signOut() error {
	if err := v.g.Tokens.SignOut(v.w, v.who, v.g.Settings().Origin); err != nil {
		return err
	}
	v.redirect(auth.SignInPath)
	return nil
}
