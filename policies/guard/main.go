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
	verdict := judgeAs(program, req)
	if verdict.Reason == "" && req.Executable != "" && req.Executable != program {
		return judgeAs(req.Executable, req)
	}
	return verdict
}

func judgeAs(program string, req *sdk.Request) sdk.Verdict {
	args := req.Args()
	switch path.Base(program) {
	case "git":
		return denyIf(forcesPush(args), pushReason)
	case "rm":
		return denyIf(rmWipes(args, originOf(req.Cwd)), wipeReason)
	case "find":
		return denyIf(findWipes(args, originOf(req.Cwd)), wipeReason)
	default:
		return denyIf(publishes(program, args), publishReason)
	}
}

func denyIf(harmful bool, reason string) sdk.Verdict {
	if harmful {
		return sdk.Deny(reason)
	}
	return sdk.Allow()
}

func main() {}
