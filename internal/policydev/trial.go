package policydev

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path"

	"github.com/boxgate/boxgate/internal/guard"
	"github.com/boxgate/boxgate/internal/policyset"
	"github.com/boxgate/boxgate/policies/abi"
)

// A Caller is who an action is tried as, and in which directory.
type Caller struct {
	guard.Subject
	Cwd string
}

// A Trial is loaded policies to try actions on.
type Trial struct{ *policyset.Loaded }

// OneModule returns the configuration that has only a module.
func OneModule(file string, settings Settings) policyset.Config {
	return policyset.Config{Policies: []policyset.Module{{File: file, Settings: settings}}}
}

// Open loads policies as the gateway does. log gets what they print.
func Open(ctx context.Context, cfg policyset.Config, log *slog.Logger) (Trial, error) {
	loaded, err := cfg.Open(ctx, log)
	return Trial{loaded}, err
}

// An Answer is one policy's verdict on one command or request.
type Answer struct {
	Decision string   `json:"decision"`
	Policy   string   `json:"policy,omitempty"`
	Input    string   `json:"input,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	Status   int      `json:"status,omitempty"`
	Headers  []string `json:"headers,omitempty"`
	Audit    bool     `json:"audit,omitempty"`  // it is not enforced
	Failed   bool     `json:"failed,omitempty"` // the policy gave no verdict
}

// An Outcome is the answer that decides an action, and all that were given.
type Outcome struct {
	Answer
	Answers []Answer `json:"answers"`
}

// Try judges a command, or one of [ActionForms].
func (t Trial) Try(ctx context.Context, who Caller, action string) (Outcome, error) {
	explanation, err := t.explain(ctx, who, action)
	outcome := Outcome{Answer{Decision: abi.Allow.String()}, []Answer{}}
	if explanation.Deciding != nil {
		outcome.Answer = answerOf(*explanation.Deciding)
	}
	for _, ruling := range explanation.Rulings {
		outcome.Answers = append(outcome.Answers, answerOf(ruling))
	}
	return outcome, err
}

func (t Trial) explain(ctx context.Context, who Caller, action string) (guard.Explanation, error) {
	if !path.IsAbs(who.Cwd) {
		return guard.Explanation{}, fmt.Errorf("the directory %q is not an absolute path in a box, such as /work/app", who.Cwd)
	}
	req, err := parseRequest(action, who.Cwd)
	switch {
	case err != nil:
		return guard.Explanation{}, err
	case req != nil:
		return guard.Explain(ctx, t.Config, who.Subject, req)
	}
	return guard.ExplainCommand(ctx, t.Config, who.Subject, guard.Script{Text: action, Dir: path.Clean(who.Cwd)})
}

func answerOf(r guard.Ruling) Answer {
	a := Answer{Decision: r.Decision.String(), Policy: r.Policy, Input: r.Input, Reason: r.Reason, Status: r.Status, Audit: r.Audit, Failed: r.Failed}
	if r.Decision == abi.Allow {
		a.Reason = "" // the gateway shows none
	}
	for _, header := range r.Headers {
		side := "request"
		if header.Response {
			side = "response"
		}
		a.Headers = append(a.Headers, side+" header "+header.Name+": "+header.Value)
	}
	return a
}

// String says who decided, and why.
func (o Outcome) String() string {
	switch {
	case o.Failed:
		return fmt.Sprintf("deny: %s could not judge %q: it %s", o.Policy, o.Input, o.Reason)
	case o.Policy != "":
		return fmt.Sprintf("%s by %s, for %q: %s", o.Decision, o.Policy, o.Input, cmp.Or(o.Reason, "it gave no reason"))
	case len(o.Answers) == 0:
		return "allow: no policy or rule judges this"
	}
	return "allow: no enforced policy or rule objects"
}
