package guard

import (
	"log/slog"
	"maps"
	"strings"

	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/policies/abi"
)

const maxLasting = 1000 // for one box

// A Store keeps the answers that last for a box's life. A write is on disk when it returns.
type Store interface {
	Answers() (byBox map[string]map[string]Answer, err error)
	// PutAnswers replaces a box's answers. With none it removes its record.
	PutAnswers(box string, answers map[string]Answer) error
}

func loadApprovals(store Store, alive map[string]bool, log *slog.Logger) (*Approvals, error) {
	byBox, err := store.Answers()
	if err != nil {
		return nil, err
	}
	a := &Approvals{store: store, log: log}
	for box, answers := range byBox {
		if a.lasting.Store(box, answers); !alive[box] {
			a.Forget(box)
		}
	}
	return a, nil
}

// key is the same for two prompts if one answer does for both, in either check of a spawn.
func (r Ruling) key() string {
	input := r.Input
	if r.request.Action == abi.ProcessSpawn && r.exact() {
		input = "\x00" + wordPattern(r.request)
	}
	return ident.Derive(strings.Join([]string{r.Policy, string(r.request.Action), r.request.Cwd, input}, "\x00"))
}

func (a *Approvals) refusedForGood(box string, r Ruling) bool {
	answer, known := a.lastingIn(box)[r.key()]
	return known && !answer.Approved
}

func (a *Approvals) lastingIn(box string) map[string]Answer {
	answers, _ := a.lasting.Load(box)
	found, _ := answers.(map[string]Answer)
	return found
}

// recall returns the prompts that have no lasting answer. If there are none, it
// returns the answer that decides, and the prompt that it is about.
func (a *Approvals) recall(box string, prompts []Ruling) (open []Ruling, about Ruling, answer Answer) {
	answers, seen := a.lastingIn(box), map[string]bool{}
	for _, r := range prompts {
		key := r.key()
		switch given, known := answers[key]; {
		case known && !given.Approved:
			return nil, r, given
		case known && r.exact(): // what $name stood for once, it need not again
			about, answer = r, given
		case !seen[key]:
			open, seen[key] = append(open, r), true
		}
	}
	return open, about, answer
}

// remember is called under a.answering.
func (a *Approvals) remember(w *waiting, answer Answer) error {
	answers := map[string]Answer{}
	maps.Copy(answers, a.lastingIn(w.Box))
	for _, key := range w.keys {
		answers[key] = answer
	}
	if len(answers) > maxLasting {
		return problem.Conflict.New(`Answer with "scope": "once", or change the policy.`, "a box keeps at most %d lasting answers", maxLasting)
	}
	if err := a.store.PutAnswers(w.Box, answers); err != nil {
		return err
	}
	a.lasting.Store(w.Box, answers)
	return nil
}

// Forget ends the prompts and the lasting answers of a box that has stopped.
func (a *Approvals) Forget(box string) {
	a.answering.Lock()
	defer a.answering.Unlock()
	a.settle(func(w *waiting) bool { return w.Box == box }, Answer{Note: "and the box stopped before one came"})
	if _, had := a.lasting.LoadAndDelete(box); had {
		if err := a.store.PutAnswers(box, nil); err != nil {
			a.log.Error("the approvals of a stopped box were not removed", "box", box, "error", err)
		}
	}
}
