package guard

import (
	"cmp"
	"strings"

	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/policies/abi"
)

// How much of each a refusal repeats.
const (
	shownCommand = 200
	shownReason  = 1000
)

var errTooSlow = problem.PolicyDenied.New("Nothing ran. Send fewer commands at a time, or tell the gateway's operator.",
	"the policies took more than %s to judge the command", maxJudgingTime)

// A ruling is a verdict and whose it is.
type ruling struct {
	abi.Verdict
	policy string
	failed bool // the policy gave no verdict, and Reason says why
}

// refusal returns what the caller is told about c, or nil if c is allowed.
func (r ruling) refusal(c command) error {
	if r.Decision == abi.Allow {
		return nil
	}
	text, reason := clip(joinWords(c.argv).Text, shownCommand), clip(cmp.Or(r.Reason, "it gave no reason"), shownReason)
	switch {
	case r.failed:
		return problem.PolicyDenied.New("Nothing ran. Tell the gateway's operator that this policy is failing.",
			"policy %s could not judge %q, which denies it: %s", r.policy, text, reason)
	case r.Decision == abi.Prompt:
		return problem.PolicyDenied.New("Nothing ran. Leave this step out, and ask a person to do it.",
			"policy %s asked for an approval of %q, which this gateway cannot give: %s", r.policy, text, reason)
	default:
		return problem.PolicyDenied.New("Nothing ran. Do as the reason says, or ask a person; do not work around the policy.",
			"policy %s denied %q: %s", r.policy, text, reason)
	}
}

func clip(text string, size int) string {
	if len(text) > size {
		text = text[:size] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
