package guard

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/policies/abi"
)

type fakePolicy struct {
	name   string
	action abi.Action
	judge  func(*abi.Request) (abi.Verdict, error)
}

func (p fakePolicy) Name() string                      { return p.name }
func (p fakePolicy) Subscribes(action abi.Action) bool { return action == p.action }

func (p fakePolicy) Judge(_ context.Context, req *abi.Request) (abi.Verdict, error) {
	return p.judge(req)
}

// answering returns a policy that allows every program but the one it is named for.
func answering(program string, decision abi.Decision, err error) Policy {
	return fakePolicy{program + ".wasm", abi.ProcessSpawn, func(req *abi.Request) (abi.Verdict, error) {
		if req.Program == program {
			return abi.Verdict{Decision: decision, Reason: "because"}, err
		}
		return abi.Verdict{Decision: abi.Allow}, nil
	}}
}

// watching returns a policy that allows everything, after calling see.
func watching(see func(*abi.Request)) Policy {
	return fakePolicy{"watch.wasm", abi.ProcessSpawn, func(req *abi.Request) (abi.Verdict, error) {
		see(req)
		return abi.Verdict{Decision: abi.Allow}, nil
	}}
}

func guardOf(policies ...Policy) *Guard {
	var g Guard
	g.SetPolicies(policies)
	return &g
}

func TestWithNoSubscriberNothingIsParsed(t *testing.T) {
	for _, g := range []*Guard{{}, guardOf(), guardOf(fakePolicy{action: "other"})} {
		allocs := testing.AllocsPerRun(10, func() {
			if err := g.CheckCommand(t.Context(), Subject{}, "echo '", "/work"); err != nil {
				t.Error(err)
			}
		})
		if allocs > 0 {
			t.Errorf("%v allocations", allocs)
		}
	}
}

func TestTheStrictestVerdictWins(t *testing.T) {
	g := guardOf(fakePolicy{action: "other"}, answering("ask", abi.Prompt, nil), answering("deny", abi.Deny, nil),
		answering("fail", abi.Allow, errors.New("ran out of fuel")), answering("mute", 0, nil))
	for script, want := range map[string]string{
		"ls; ask me; ls":   `policy ask.wasm asked for an approval of "ask me", which this gateway cannot give: because`,
		"ask; sudo deny a": `policy deny.wasm denied "deny a": because`,
		"ask; fail":        `policy fail.wasm could not judge "fail", which denies it: ran out of fuel`,
		"mute":             `policy mute.wasm could not judge "mute", which denies it: gave no decision`,

		"deny " + strings.Repeat("é", 500): `policy deny.wasm denied "deny ` + strings.Repeat("é", 97) + `…": because`,
	} {
		if err := g.CheckCommand(t.Context(), Subject{}, script, "/work"); !problem.Is(err, problem.PolicyDenied) || err.Error() != want {
			t.Errorf("%s:\n got %v\nwant %s", script, err, want)
		}
	}
	if err := g.CheckCommand(t.Context(), Subject{}, "echo deny", "/work"); err != nil {
		t.Error(err)
	}
}

func TestAPolicySeesWhoRunsWhatWhere(t *testing.T) {
	var last abi.Request
	g := guardOf(watching(func(req *abi.Request) { last = *req }))
	if err := g.CheckCommand(t.Context(), Subject{"bot", "agent", "web", "b1"}, "cd app && sudo /bin/ls $x", "/work/"); err != nil {
		t.Fatal(err)
	}
	want := abi.Request{
		Action: abi.ProcessSpawn, Phase: abi.PhaseCommand, Actor: "bot", Role: "agent", Team: "web", Box: "b1",
		Program: "/bin/ls", Argv: []abi.Word{{Text: "/bin/ls"}, {Text: "$x", Kind: abi.Unresolved}}, Cwd: "/work/app", Parent: "sudo",
	}
	if !reflect.DeepEqual(last, want) {
		t.Errorf("got %+v", last)
	}
}

func TestSlowPoliciesDeny(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := guardOf(watching(func(*abi.Request) { time.Sleep(time.Second) }))
		if err := g.CheckCommand(t.Context(), Subject{}, strings.Repeat("ls;", 100), "/work"); !errors.Is(err, errTooSlow) {
			t.Error(err)
		}
	})
}

func TestACallerThatLeavesIsNotBlamedOnAPolicy(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	g := guardOf(watching(func(*abi.Request) { cancel() }))
	if err := g.CheckCommand(ctx, Subject{}, "ls", "/work"); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestSetPoliciesWaitsOnlyForOldChecks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release, replaced := make(chan struct{}), make(chan struct{}, 1)
		g := guardOf(watching(func(*abi.Request) { <-release }))
		go func() { _ = g.CheckCommand(t.Context(), Subject{}, "ls", "/work") }()
		synctest.Wait()
		go func() {
			g.SetPolicies([]Policy{answering("ls", abi.Deny, nil)})
			replaced <- struct{}{}
		}()
		if synctest.Wait(); len(replaced) > 0 {
			t.Error("it returned while an old policy was judging")
		}
		if err := g.CheckCommand(t.Context(), Subject{}, "ls", "/work"); !problem.Is(err, problem.PolicyDenied) {
			t.Errorf("a new check got %v", err)
		}
		close(release)
		<-replaced
	})
}

func BenchmarkCheckCommand(b *testing.B) {
	g := guardOf(watching(func(*abi.Request) {}))
	b.ReportAllocs()
	for b.Loop() {
		if err := g.CheckCommand(b.Context(), Subject{}, `cd app && npm test -- --grep "log in" 2>&1 | tail -n 20`, "/work"); err != nil {
			b.Fatal(err)
		}
	}
}
