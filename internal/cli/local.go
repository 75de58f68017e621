package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"unicode/utf8"

	"github.com/boxgate/boxgate/internal/hostpath"
	"github.com/boxgate/boxgate/internal/workcopy"
)

var (
	workspaceFlag   = flag{"workspaceRoot", "workspace-root", "", "the workspace's or branch's `directory` (default the one you stand in, or else the last used)"}
	comparisonFlags = []flag{
		workspaceFlag,
		{"source", "source", false, "compare with the first copy, and not the baseline"},
		{"includeIgnored", "include-ignored", false, "also what git ignores"},
	}
	workspaceFlags = []flag{workspaceFlag}
)

var localCommands = command{use: "local", short: "Review, keep or undo the changes in a managed workspace on this machine", children: []command{
	{
		use: "status", short: "List what differs from the baseline", example: "boxgate local status --output json",
		flags: comparisonFlags, run: locally(localStatus),
	},
	{
		use: "diff", short: "Print what differs from the baseline, as a patch",
		example: "boxgate local diff --source | git -C ~/src/shop apply",
		flags:   comparisonFlags, run: locally(localDiff),
	},
	{
		use: "apply", short: "Make the current state the baseline", example: "boxgate local apply",
		long:  `The source is never written to. In a branch, this is "branch apply".`,
		flags: workspaceFlags, run: overwriting("made a new baseline", func(_ *call, w workcopy.Workspace) (string, error) { return w.Apply() }),
	},
	{
		use: "discard", short: "Go back to the baseline", example: "boxgate local discard",
		long:  "That includes .git and ignored files. Unsaved work is first kept as a checkpoint.",
		flags: workspaceFlags, run: overwriting("went back to the baseline", func(_ *call, w workcopy.Workspace) (string, error) { return w.Discard() }),
	},
	checkpointCommands,
	branchCommands,
}}

// locally makes a command that works on the workspace which its flag or its place gives.
func locally(run func(*call, workcopy.Workspace) error) func(*call) error {
	return func(c *call) error {
		named, given := c.fields[workspaceFlag.field].(string)
		if given && named == "" { // an unset variable in a script must not stand for the last used
			return fmt.Errorf("--%s is empty", workspaceFlag.names)
		}
		w, err := workcopy.Find(named, note)
		if err != nil {
			return err
		}
		if here, _ := os.Getwd(); !given && w.BranchName() != "" && !hostpath.Within(w.Dir(), here) {
			note("in the branch %s, which was used last; --workspace-root names another", w.BranchName())
		}
		return run(c, w)
	}
}

// overwriting makes a command that may take an automatic checkpoint. It names the workspace, which may be only the last used.
func overwriting(done string, run func(*call, workcopy.Workspace) (kept string, _ error)) func(*call) error {
	return locally(func(c *call, w workcopy.Workspace) error {
		kept, err := run(c, w)
		if err != nil {
			return err
		}
		return c.printResult(reply{"workspace": w.Dir(), "automaticCheckpoint": ifGiven(kept, kept != "")},
			func(r reply) { fmt.Printf("%s: %s\n", r.cell("workspace"), done) })
	})
}

// printResult prints what was found on this machine as if it were a gateway's reply.
func (c *call) printResult(result any, show view) error {
	if c.json() {
		printJSON(result)
		return nil
	}
	var r reply
	encoded, err := json.Marshal(result)
	if err := cmp.Or(err, json.Unmarshal(encoded, &r)); err != nil {
		return err
	}
	show(r)
	return nil
}

func (c *call) comparison() workcopy.Comparison {
	return workcopy.Comparison{Source: take[bool](c, "source"), IncludeIgnored: take[bool](c, "includeIgnored")}
}

func localStatus(c *call, w workcopy.Workspace) error {
	changes, err := w.Status(c.comparison())
	if err != nil {
		return err
	}
	for i, change := range changes {
		if !utf8.ValidString(change.Path) { // JSON would put U+FFFD in its place
			changes[i].Path = workcopy.QuotePath(change.Path)
		}
	}
	if len(changes) == 0 && !c.json() {
		note("no changes in %s", w.Dir())
		return nil
	}
	return c.printResult(reply{"changes": changes}, table("changes", "status", "path"))
}

func localDiff(c *call, w workcopy.Workspace) error {
	patch, err := w.Diff(c.comparison())
	switch {
	case err != nil:
	case c.json() && utf8.Valid(patch):
		printJSON(reply{"patch": string(patch)})
	case c.json():
		printJSON(reply{"patchBase64": patch})
	case isTerminal(os.Stdout):
		printContent(string(patch))
	default:
		_, err = os.Stdout.Write(patch) // a patch that a full disk cut short must not pass for whole
	}
	return err
}
