package rule

import (
	"errors"
	"strconv"
	"strings"

	"github.com/boxgate/boxgate/policies/abi"
)

// maxWords keeps the readings of a command within one machine word.
const maxWords = 32

// A fit is how well a request fits a pattern. A rule that objects needs it to
// fit perhaps, and one that allows needs it to fit surely.
type fit int

const (
	no     fit = iota
	untold     // only running the command would tell
	perhaps
	surely
)

type pattern interface{ match(*abi.Request) fit }

type rule struct {
	pattern
	decision abi.Decision
	reason   string
}

// A List is the rules for one action. The strictest rule that fits decides, and
// the default decides if none does.
type List struct {
	action   abi.Action
	rules    []rule
	fallback *rule
}

// Spawns returns an empty list of rules for commands.
func Spawns() *List { return &List{action: abi.ProcessSpawn} }

// Destinations returns an empty list of rules for egress.
func Destinations() *List { return &List{action: abi.NetworkEgress} }

// Add adds a rule. The pattern * sets the default, which is otherwise to allow.
func (l *List) Add(decision abi.Decision, text, reason string) (err error) {
	words := strings.Fields(text)
	if len(words) == 0 || len(words) > maxWords {
		return errors.New("a pattern has from 1 to " + strconv.Itoa(maxWords) + " words")
	}
	r := rule{decision: decision, reason: reason}
	if text = strings.Join(words, " "); text == "*" {
		if l.fallback != nil {
			return errors.New("the default is given twice")
		}
		l.fallback = &r
		if reason == "" {
			r.reason = "it is not on the list of what is allowed"
		}
		return nil
	}
	if reason == "" {
		r.reason = `the rule "` + decision.String() + " " + text + `" applies`
	}
	if l.action == abi.ProcessSpawn {
		r.pattern, err = parseCommand(text)
	} else {
		r.pattern, err = parseDestination(text)
	}
	if err == nil {
		l.rules = append(l.rules, r)
	}
	return err
}

// Empty reports whether the list has neither a rule nor a default.
func (l *List) Empty() bool { return len(l.rules) == 0 && l.fallback == nil }

// Judge returns the list's verdict. What a listed program starts needs no rule of
// its own, nor does a builtin; a rule that objects applies to them all the same.
func (l *List) Judge(req *abi.Request) abi.Verdict {
	var strictest *rule
	var mayBeListed bool
	for i := range l.rules {
		r := &l.rules[i]
		fit := r.match(req)
		if (fit == surely || fit == perhaps && r.decision != abi.Allow) && (strictest == nil || r.decision > strictest.decision) {
			strictest = r
		}
		mayBeListed = mayBeListed || fit == untold && r.decision != abi.Deny
	}
	if strictest == nil && !req.Has(abi.Builtin|abi.Inherited) && (!mayBeListed || !req.Has(abi.Rechecked)) {
		strictest = l.fallback
	}
	if strictest == nil {
		return abi.Verdict{Decision: abi.Allow}
	}
	return abi.Verdict{Decision: strictest.decision, Reason: strictest.reason, Descendants: l.fallback != nil && !req.Has(abi.Builtin)}
}
