// Package opa compares a decision by guard.wasm with OPA's prepared query on the same rules.
package opa

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/rego"

	"github.com/boxgate/boxgate/policies/abi"
	"github.com/boxgate/boxgate/policies/sdk"
	"github.com/boxgate/boxgate/wasm"
)

//go:embed guard.rego
var rules string

var everyday = []string{
	"ls -la", "cat README.md", "grep -rn TODO src", "make -j4 test", "go build ./...", "node server.js", "python3 -m pytest -q",
	"git status", "git commit -m fix", "git -C web push origin main", "git push --force --dry-run",
	"npm install", "npm run build", "cargo publish --dry-run", "rm -rf node_modules", "find . -name x.tmp -delete",
}

var denied = []string{"git push --force origin main", "npm publish --access public", "rm -rf /work", "find / -type f -delete"}

// A contender returns its reason to deny the mix's ith command, if it has one.
type contender struct {
	name   string
	decide func(i int) (string, error)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mix() (requests []*abi.Request) {
	for _, command := range slices.Concat(everyday, denied) {
		words := strings.Fields(command)
		req := sdk.Command(words[0], words[1:]...)
		req.Actor, req.Role, req.Team, req.Box = "builder", "agent", "default", "b7k2m9x4"
		requests = append(requests, req)
	}
	return requests
}

func guard(t testing.TB, requests []*abi.Request) contender {
	binary, err := os.ReadFile("../../bin/policies/guard.wasm")
	check(t, err)
	policy, err := wasm.Load(t.Context(), wasm.Config{Name: "guard.wasm", Binary: binary})
	check(t, err)
	t.Cleanup(func() { check(t, policy.Close()) })
	return contender{"guard", func(i int) (string, error) {
		verdict, err := policy.Judge(context.Background(), requests[i])
		return verdict.Reason, err
	}}
}

// input is in OPA's own types, and has the program's name worked out for OPA's index.
func input(req *abi.Request) ast.Value {
	args := make([]*ast.Term, len(req.Args()))
	for i, arg := range req.Args() {
		args[i] = ast.StringTerm(arg.Text)
	}
	text := func(key, value string) [2]*ast.Term { return ast.Item(ast.InternedTerm(key), ast.StringTerm(value)) }
	return ast.NewObject(
		text("actor", req.Actor), text("role", req.Role), text("team", req.Team), text("box", req.Box),
		text("name", req.Name()), text("cwd", req.Cwd), ast.Item(ast.InternedTerm("args"), ast.ArrayTerm(args...)),
	)
}

// opa returns OPA with its input built for each decision, as guard's is, and with it built beforehand.
func opa(t testing.TB, requests []*abi.Request) []contender {
	query, err := rego.New(rego.Query("data.guard.deny"), rego.Module("guard.rego", rules)).PrepareForEval(t.Context())
	check(t, err)
	eval := func(input ast.Value) (string, error) {
		results, err := query.Eval(context.Background(), rego.EvalParsedInput(input), rego.EvalMetrics(metrics.NoOp()))
		if err != nil {
			return "", err
		}
		if reasons := results[0].Expressions[0].Value.([]any); len(reasons) > 0 {
			return reasons[0].(string), nil
		}
		return "", nil
	}
	var ready []ast.Value
	for _, req := range requests {
		ready = append(ready, input(req))
	}
	return []contender{
		{"opa", func(i int) (string, error) { return eval(input(requests[i])) }},
		{"opa-ready-input", func(i int) (string, error) { return eval(ready[i]) }},
	}
}

func BenchmarkDecisionAgainstOPA(b *testing.B) {
	requests := mix()
	contenders := append([]contender{guard(b, requests)}, opa(b, requests)...)
	for i, req := range requests {
		want, _ := contenders[0].decide(i)
		for _, c := range contenders {
			if got, err := c.decide(i); err != nil || got != want || (got == "") != (i < len(everyday)) {
				b.Fatalf("%s on %v: got %q, %v; guard says %q", c.name, req.Argv, got, err, want)
			}
		}
	}
	for _, cores := range []int{1, 2} {
		b.Run(fmt.Sprint("cores=", cores), func(b *testing.B) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
			race(b, contenders, len(requests), cores)
		})
	}
}

// race has the contenders take turns, so that a busy machine slows them alike, and reports medians.
func race(b *testing.B, contenders []contender, commands, cores int) {
	const rounds = 15
	times, ratios := make([][]float64, len(contenders)), make([][]float64, len(contenders))
	for round := range rounds {
		for i, c := range contenders {
			times[i] = append(times[i], turn(b, c, commands, cores))
			ratios[i] = append(ratios[i], times[i][round]/times[0][round])
		}
	}
	for i, c := range contenders {
		b.ReportMetric(slices.Sorted(slices.Values(times[i]))[rounds/2], c.name+"-ns")
		if i > 0 {
			b.ReportMetric(slices.Sorted(slices.Values(ratios[i]))[rounds/2], c.name+"/guard")
		}
	}
	b.ReportMetric(0, "ns/op")
}

// turn returns the nanoseconds a decision takes with every core going through the mix.
func turn(b *testing.B, c contender, commands, cores int) float64 {
	runtime.GC() // the last contender's garbage is not this one's
	start, decisions := time.Now(), make([]int, cores)
	var workers sync.WaitGroup
	for core := range cores {
		workers.Go(func() {
			for ; time.Since(start) < 100*time.Millisecond; decisions[core] += commands {
				for i := range commands {
					if _, err := c.decide(i); err != nil {
						b.Error(err)
						return
					}
				}
			}
		})
	}
	workers.Wait()
	total := 0
	for _, n := range decisions {
		total += n
	}
	return float64(time.Since(start)) / float64(total)
}
