package guard

import (
	"context"

	"github.com/boxgate/boxgate/policies/abi"
)

// An Explanation is what the policies would say of an action.
type Explanation struct {
	// Rulings has each policy's, on each command of a script.
	Rulings []Ruling
	// Deciding is the strictest that is enforced, or nil if the action is allowed.
	Deciding *Ruling
}

// Explain asks the policies about a request. It prompts nobody, and records nothing.
func Explain(ctx context.Context, cfg Config, who Subject, req *abi.Request) (Explanation, error) {
	return explain(who, func(h *hearing) error {
		_, err := h.ask(ctx, &cfg, req, nil)
		return err
	})
}

// ExplainCommand is [Explain] for each command of a script.
func ExplainCommand(ctx context.Context, cfg Config, who Subject, script Script) (Explanation, error) {
	return explain(who, func(h *hearing) error { return h.askAboutScript(ctx, &cfg, script) })
}

func explain(who Subject, ask func(*hearing) error) (e Explanation, err error) {
	h := hearing{who: who, heard: func(r Ruling) { e.Rulings = append(e.Rulings, r) }}
	err = ask(&h)
	if e.Deciding = h.denial; e.Deciding == nil && len(h.prompts) > 0 {
		e.Deciding = &h.prompts[0]
	}
	return e, err
}
