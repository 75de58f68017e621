// Package sdk is for writing boxgate policies in Go. A policy is a main package
// that calls [Register] from an init function, built with
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o policy.wasm
//
// Its functions are plain Go, which go test can call with a [Command] or any other [Request].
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

// The flags of a spawn, for [Request.Has].
const (
	Builtin   = abi.Builtin
	Rechecked = abi.Rechecked
	Inherited = abi.Inherited
)

// A Policy is asked about the actions that it has a function for.
type Policy struct {
	// Settings has a function for each setting that the operator may give. Any
	// other name, or an error, fails the load.
	Settings map[string]func(values []string) error
	// Start, if set, runs after the settings. It may check them, and may change the
	// policy's functions so that it is asked only about what they call for.
	Start func(*Policy) error

	ProcessSpawn  func(*Request) Verdict // a program starts
	NetworkEgress func(*Request) Verdict // a box connects to the outside
	PortExpose    func(*Request) Verdict // a port gets a URL
	FileTransfer  func(*Request) Verdict // a file is uploaded or downloaded
	HTTPRequest   func(*Request) Verdict // a request comes to a box's URL
}

func (p *Policy) judgeOf(action abi.Action) func(*Request) Verdict {
	switch action {
	case abi.ProcessSpawn:
		return p.ProcessSpawn
	case abi.NetworkEgress:
		return p.NetworkEgress
	case abi.PortExpose:
		return p.PortExpose
	case abi.FileTransfer:
		return p.FileTransfer
	case abi.HTTPRequest:
		return p.HTTPRequest
	}
	return nil
}

// Register makes p this module's policy. Call it from init: main never runs.
func Register(p Policy) { module.policy = p }

// Allow lets the action go ahead, unless another policy objects.
func Allow() Verdict { return Verdict{Decision: abi.Allow} }

// Prompt holds the action until a person approves it.
func Prompt(reason string) Verdict { return Verdict{Decision: abi.Prompt, Reason: reason} }

// Deny refuses the action. The agent reads the reason, so say what to do instead.
func Deny(reason string) Verdict { return Verdict{Decision: abi.Deny, Reason: reason} }

// Log writes a line to the gateway's log, as anything that a policy prints is.
func Log(line string) { println(line) }

// Command returns the request for a command of literal words in /work, for tests.
func Command(program string, args ...string) *Request {
	argv := []Word{{Text: program}}
	for _, arg := range args {
		argv = append(argv, Word{Text: arg})
	}
	return &Request{Action: abi.ProcessSpawn, Phase: abi.PhaseCommand, Program: program, Argv: argv, Cwd: "/work"}
}
