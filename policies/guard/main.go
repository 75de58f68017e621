// Guard is the policy that ships with boxgate. It denies three things that are
// hard to undo: force pushes, publishing packages, and wiping / or /work.
package main

import (
	"path"

	"github.com/boxgate/boxgate/policies/sdk"
)

func init() { sdk.Register(sdk.Policy{ProcessSpawn: judge}) }

func judge(req *sdk.Request) sdk.Verdict {
	name, args := req.Name(), req.Args()
	if name == "" && len(req.Argv) > 0 {
		name = path.Base(req.Argv[0].Text) // ~/.cargo/bin/cargo is still cargo
	}
	switch {
	case name == "git" && forcesPush(args):
		return sdk.Deny("a force push can destroy other people's commits; push new commits on top, or push to a new branch")
	case name == "rm" && rmWipes(args, originOf(req.Cwd)), name == "find" && findWipes(args, originOf(req.Cwd)):
		return sdk.Deny("this would wipe / or /work; name the files or subdirectories to remove")
	case publishes(name, args):
		return sdk.Deny("a published package cannot be taken back; try it with --dry-run or build it, and ask a person to publish")
	}
	return sdk.Allow()
}

func main() {}
