// Package sdk is for writing boxgate policies in Go. A policy is a main package
// that calls [Register] from an init function, built with
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o policy.wasm
//
// Its functions are plain Go, which go test can call with a [Command].
package sdk

import "github.com/boxgate/boxgate/policies/abi"

type (
	// A Request asks about one action. It and its Argv are reused after the
	// verdict; its strings may be kept.
	Request = abi.Request
	// A Word is one argument of a command.
	Word = abi.Word
	// A Verdict answers a Request.
	Verdict = abi.Verdict
)

// The kinds of [Word].
const (
	Literal    = abi.Literal
	Glob       = abi.Glob
	Unresolved = abi.Unresolved
)

// A Policy is asked about the actions that it has a function for.
type Policy struct {
	// Settings has a function for each setting that the operator may give. Any
	// other name, or an error, fails the load.
	Settings map[string]func(values []string) error

	// ProcessSpawn judges the start of a program.
	ProcessSpawn func(*Request) Verdict
}

// Register makes p this module's policy. Call it from init: main never runs.
func Register(p Policy) { module.policy = p }

// Allow lets the action go ahead, unless another policy objects.
func Allow() Verdict { return Verdict{Decision: abi.Allow} }

// Prompt asks for a person's approval.
func Prompt(reason string) Verdict { return Verdict{Decision: abi.Prompt, Reason: reason} }

// Deny refuses the action. The agent reads the reason, so say what to do instead.
func Deny(reason string) Verdict { return Verdict{Decision: abi.Deny, Reason: reason} }

// Command returns the request for a command of literal words in /work, for tests.
func Command(program string, args ...string) *Request {
	argv := []Word{{Text: program}}
	for _, arg := range args {
		argv = append(argv, Word{Text: arg})
	}
	return &Request{Action: abi.ProcessSpawn, Phase: abi.PhaseCommand, Program: program, Argv: argv, Cwd: "/work"}
}
