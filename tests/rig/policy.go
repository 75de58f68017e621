package rig

import (
	"net/url"
	"path/filepath"
	"sync"
	"testing"
)

// A Denial is something that a command tried and was not allowed.
type Denial struct {
	Action, Input, Policy, Reason string
	Count                         int
}

// An Approval is an action that waits for a person.
type Approval struct {
	ID, Box, Actor, Action, Input string
	Asks                          []struct{ Policy, Reason, Input string }
}

// An AuditEntry is a verdict in the audit log.
type AuditEntry struct {
	Seq, Count                                                                          int
	Box, Actor, Action, Phase, Input, Command, Decision, Mode, Policy, Reason, Approver string
}

var builtPolicies sync.Map // package to func() error

// BuildPolicy returns the module of a package of the repository, which is built once.
func BuildPolicy(t testing.TB, pkg string) string {
	t.Helper()
	module := filepath.Join(built, filepath.Base(pkg)+".wasm")
	build, _ := builtPolicies.LoadOrStore(pkg, sync.OnceValue(func() error {
		return run([]string{"GOOS=wasip1", "GOARCH=wasm"}, "go", "build", "-trimpath", "-buildmode=c-shared", "-o", module, pkg)
	}))
	Check(t, build.(func() error)())
	return module
}

// Approvals returns those that wait in the caller's team.
func (c Client) Approvals() []Approval {
	c.T.Helper()
	var list struct{ Approvals []Approval }
	c.Call("GET", "/v1/approvals", nil).Want(200).Into(&list)
	return list.Approvals
}

// AwaitApproval returns the oldest approval, once one waits.
func (c Client) AwaitApproval() Approval {
	c.T.Helper()
	var waiting []Approval
	Eventually(c.T, "an approval waits", func() bool {
		waiting = c.Approvals()
		return len(waiting) > 0
	})
	return waiting[0]
}

// Answer waits for an approval, and then approves or refuses it.
func (c Client) Answer(verb string, body any) Approval {
	c.T.Helper()
	approval := c.AwaitApproval()
	c.Call("POST", "/v1/approvals/"+approval.ID+"/"+verb, body).Want(200)
	return approval
}

// Audit returns every page of a query of the audit log.
func (c Client) Audit(query string) (entries []AuditEntry) {
	c.T.Helper()
	for after := "0"; after != ""; {
		var page struct {
			Entries []AuditEntry
			Next    string
		}
		c.Call("GET", "/v1/audit?"+query+"&after="+url.QueryEscape(after), nil).Want(200).Into(&page)
		entries, after = append(entries, page.Entries...), page.Next
	}
	return entries
}

// Later makes a call meanwhile. The function that it returns waits for the result.
func Later[T any](call func() T) func() T {
	result := make(chan T, 1)
	go func() {
		defer close(result) // the call may end its goroutine, as a failed test does
		result <- call()
	}()
	return func() T { return <-result }
}
