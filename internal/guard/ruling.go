package guard

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
	"unicode"

	"github.com/boxgate/boxgate/internal/audit"
	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/mask"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/shellword"
	"github.com/boxgate/boxgate/policies/abi"
)

// How much of each a refusal repeats.
const (
	shownInput  = 200
	shownReason = 1000
)

// A Ruling is one policy's verdict on one request.
type Ruling struct {
	abi.Verdict
	Policy string
	Input  string
	Audit  bool // it is not enforced
	Failed bool // the policy gave no verdict, and Reason says why

	request *abi.Request
}

// A Refusal is the error of an action that may not go ahead. It wraps a [problem.PolicyDenied].
type Refusal struct {
	wire.Denial
	Problem *problem.Error
	// Headers are those that the policy sets on its refusal of an HTTP request.
	Headers []abi.Header
}

func (r *Refusal) Error() string { return r.Problem.Error() }
func (r *Refusal) Unwrap() error { return r.Problem }

func (r Ruling) reason() string {
	return audit.Clip(cmp.Or(r.Reason, "it gave no reason"), shownReason)
}

// refusal takes a format for the input, and the reason as it is recorded.
func (r Ruling) refusal(hint, format, reason string) *Refusal {
	input := audit.Clip(r.Input, shownInput)
	if r.request.Phase == abi.PhaseCommand {
		hint = "Nothing ran. " + hint
	}
	refusal := &Refusal{
		Denial:  wire.Denial{Action: string(r.request.Action), Input: input, Policy: r.Policy, Reason: reason},
		Problem: problem.PolicyDenied.New(hint, "policy %s %s: %s", r.Policy, fmt.Sprintf(format, input), reason),
	}
	if r.request.Action == abi.HTTPRequest {
		refusal.Problem.Status, refusal.Headers = r.Status, r.Headers
	}
	return refusal
}

const obeyHint = "Do as the reason says, or ask a person; do not work around the policy."

func (r Ruling) denied() *Refusal {
	if r.Failed {
		return r.refusal("Tell the gateway's operator that this policy is failing.", "could not judge %q, which denies it", r.reason())
	}
	return r.refusal(obeyHint, "denied %q", r.reason())
}

func (r Ruling) unanswered(why string) *Refusal {
	return r.refusal("Ask a person to approve it, or to do this step.", "denied %q", "it needs an approval, "+why+" ("+r.reason()+")")
}

func (r Ruling) refusedBy(answer Answer) *Refusal {
	return r.refusal(obeyHint, "denied %q", answer.By+" refused to approve it ("+cmp.Or(answer.Note, r.reason())+")")
}

// describe returns a request as a person would write it, less the secrets.
func describe(req *abi.Request, masks *mask.Set) string {
	switch req.Action {
	case abi.NetworkEgress:
		return net.JoinHostPort(masks.Hide(req.Host), strconv.Itoa(req.Port))
	case abi.PortExpose:
		return fmt.Sprintf("port %d as %s (%s)", req.Port, req.Service, req.Access)
	case abi.FileTransfer:
		return req.Direction + " " + masks.Hide(req.Path)
	case abi.HTTPRequest:
		return req.Method + " " + masks.Hide(req.Path) // the query may hold secrets
	default:
		return describeSpawn(req, masks)
	}
}

func describeSpawn(req *abi.Request, masks *mask.Set) string {
	var text strings.Builder
	if req.Phase == abi.PhaseExec { // argv[0] is whatever the caller likes
		text.WriteString(quote(abi.Word{Text: req.Name()}))
	} else {
		text.WriteString(quote(req.Argv[0]))
	}
	for _, word := range req.Args() {
		text.WriteByte(' ')
		word.Text = masks.Hide(word.Text) // before quoting changes it
		text.WriteString(quote(word))
	}
	return masks.Hide(text.String())
}

// quote keeps a word from passing for several, or from hiding what follows it.
func quote(word abi.Word) string {
	if word.Kind == abi.Literal && (word.Text == "" || strings.ContainsFunc(word.Text, func(r rune) bool {
		return strings.ContainsRune(" '\"`$*?[~", r) || !unicode.IsPrint(r)
	})) {
		return shellword.Join(word.Text)
	}
	return word.Text
}
