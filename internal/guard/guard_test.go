package guard

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/boxgate/boxgate/internal/audit"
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

// memory stands in for the store and the audit log.
type memory struct {
	mu       sync.Mutex
	verdicts []audit.Verdict
}

func (*memory) Answers() (map[string]map[string]Answer, error) { return nil, nil }
func (*memory) PutAnswers(string, map[string]Answer) error     { return nil }

func (m *memory) Record(v audit.Verdict) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.verdicts = append(m.verdicts[:min(len(m.verdicts), 100)], v)
}

func configOf(policies ...Policy) (cfg Config) {
	for _, policy := range policies {
		cfg.Policies = append(cfg.Policies, Installed{Policy: policy})
	}
	return cfg
}

func guardOf(policies ...Policy) *Guard {
	g, _ := New(&memory{}, &memory{}, nil, slog.New(slog.DiscardHandler))
	g.Configure(configOf(policies...))
	return g
}

func check(ctx context.Context, g *Guard, who Subject, script string) error {
	_, err := g.CheckCommand(ctx, who, Script{Text: script, Dir: "/work/"})
	return err
}

func TestAnActionWithNoSubscriberCostsNothing(t *testing.T) {
	for _, g := range []*Guard{guardOf(), guardOf(fakePolicy{action: "other"})} {
		req := &abi.Request{Action: abi.HTTPRequest}
		if allocs := testing.AllocsPerRun(10, func() { _, _ = g.Check(t.Context(), Subject{}, req) }); allocs > 0 {
			t.Errorf("%v allocations", allocs)
		}
		if err := check(t.Context(), g, Subject{}, "echo '"); err != nil || len(g.audit.(*memory).verdicts) > 0 {
			t.Errorf("it was parsed or recorded: %v", err)
		}
	}
}

func TestTheStrictestVerdictWins(t *testing.T) {
	g := guardOf(fakePolicy{action: "other"}, answering("ask", abi.Prompt, nil), answering("deny", abi.Deny, nil),
		answering("fail", abi.Allow, errors.New("ran out of fuel")), answering("mute", 0, nil))
	for script, want := range map[string]string{
		"ls; ask me; ls":   `policy ask.wasm denied "ask me": it needs an approval, and nobody attends this action (because)`,
		"ask; sudo deny a": `policy deny.wasm denied "deny a": because`,
		"ask; fail":        `policy fail.wasm could not judge "fail", which denies it: ran out of fuel`,
		"mute":             `policy mute.wasm could not judge "mute", which denies it: gave no decision`,

		"deny " + strings.Repeat("é", 500): `policy deny.wasm denied "deny ` + strings.Repeat("é", 97) + `…": because`,
	} {
		if err := check(t.Context(), g, Subject{Unattended: true}, script); !problem.Is(err, problem.PolicyDenied) || err.Error() != want {
			t.Errorf("%s:\n got %v\nwant %s", script, err, want)
		}
	}
	if err := check(t.Context(), g, Subject{}, "echo deny"); err != nil {
		t.Error(err)
	}
}

func TestAPolicySeesWhoRunsWhatWhere(t *testing.T) {
	var last abi.Request
	g := guardOf(watching(func(req *abi.Request) { last = *req }))
	if err := check(t.Context(), g, Subject{Actor: "bot", Role: "agent", Team: "web", Box: "b1"}, "cd app && sudo /bin/ls $x"); err != nil {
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

func TestSlowPoliciesDenyUnlessTheyOnlyAudit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow, script := watching(func(*abi.Request) { time.Sleep(time.Second) }), strings.Repeat("ls;", 100)
		g := guardOf(slow)
		if err := check(t.Context(), g, Subject{}, script); !problem.Is(err, problem.PolicyDenied) || !strings.Contains(err.Error(), "more than 5s") {
			t.Error(err)
		}
		began := time.Now()
		g.Configure(Config{Policies: []Installed{{Policy: slow, Audit: true}}})
		if err := check(t.Context(), g, Subject{}, script); err != nil || time.Since(began) > 2*maxJudgingTime {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
	})
}

func TestACallerThatLeavesIsNotBlamedOnAPolicy(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	g := guardOf(watching(func(*abi.Request) { cancel() }))
	if err := check(ctx, g, Subject{}, "ls"); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestConfigureWaitsOnlyForOldChecks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release, replaced := make(chan struct{}), make(chan struct{}, 1)
		g := guardOf(watching(func(*abi.Request) { <-release }))
		go func() { _ = check(t.Context(), g, Subject{}, "ls") }()
		synctest.Wait()
		go func() {
			g.Configure(configOf(answering("ls", abi.Deny, nil)))
			replaced <- struct{}{}
		}()
		if synctest.Wait(); len(replaced) > 0 {
			t.Error("it returned while an old policy was judging")
		}
		if err := check(t.Context(), g, Subject{}, "ls"); !problem.Is(err, problem.PolicyDenied) {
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
		if err := check(b.Context(), g, Subject{}, `cd app && npm test -- --grep "log in" 2>&1 | tail -n 20`); err != nil {
			b.Fatal(err)
		}
	}
}
