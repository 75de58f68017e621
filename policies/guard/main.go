// Guard is the policy that ships with boxgate. It denies three things that are
// hard to undo: force pushes, publishing packages, and wiping / or /work.
package main

import (
	"cmp"
	"path"

	"github.com/boxgate/boxgate/policies/sdk"
)

const (
	pushReason    = "a force push can destroy other people's commits; push new commits on top, or push to a new branch"
	wipeReason    = "this would wipe / or /work; name the files or subdirectories to remove"
	publishReason = "a published package cannot be taken back; try it with --dry-run or build it, and ask a person to publish"
)

func init() { sdk.Register(sdk.Policy{ProcessSpawn: judge}) }

func judge(req *sdk.Request) sdk.Verdict {
	if len(req.Argv) == 0 {
		return sdk.Allow()
	}
	program := cmp.Or(req.Program, req.Argv[0].Text) // ~/.cargo/bin/cargo is unresolved, and still cargo
	reason := objection(program, req)
	if reason == "" && req.Executable != "" && req.Executable != program {
		reason = objection(req.Executable, req)
	}
	if reason != "" {
		return sdk.Deny(reason)
	}
	return sdk.Allow()
}

// objection returns the reason to deny the request if it runs program, if there is one.
func objection(program string, req *sdk.Request) string {
	switch args := req.Args(); path.Base(program) {
	case "git":
		return reasonIf(forcesPush(args), pushReason)
	case "rm":
		return reasonIf(rmWipes(args, originOf(req.Cwd)), wipeReason)
	case "find":
		return reasonIf(findWipes(args, originOf(req.Cwd)), wipeReason)
	default:
		return reasonIf(mayHaveVerb(args) && publishes(program, args), publishReason)
	}
}

func reasonIf(harmful bool, reason string) string {
	if harmful {
		return reason
	}
	return ""
}

func main() {}
