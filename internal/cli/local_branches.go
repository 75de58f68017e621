package cli

import "github.com/boxgate/boxgate/internal/workcopy"

var branchCommands = command{use: "branch", short: "Try several ways at once, each in a working copy of its own", example: "boxgate local branch create base plan-a", children: []command{
	{
		use: "create <checkpoint> <name>", short: "Make a working copy from a checkpoint, and print its directory",
		example: "boxgate local branch create base plan-a",
		flags:   workspaceFlags, run: locally(func(c *call, w workcopy.Workspace) error {
			made, err := w.CreateBranch(c.text("checkpoint"), c.text("name"))
			if err != nil {
				return err
			}
			return c.printResult(made, value("path"))
		}),
	},
	{
		use: "list", short: "List the branches", example: "boxgate local branch list",
		flags: workspaceFlags, run: locally(func(c *call, w workcopy.Workspace) error {
			all, err := w.ListBranches()
			if err != nil {
				return err
			}
			return c.printResult(reply{"branches": all}, table("branches", "name", "checkpoint", "createdAt", "path"))
		}),
	},
	serveBranchCommand,
	{
		use: "apply <name>", short: "Give the root workspace a branch's content, as its new baseline", example: "boxgate local branch apply plan-a",
		long:  "Nothing is merged. The root's own work is first kept as a checkpoint.",
		flags: workspaceFlags, run: overwriting("applied the branch", func(c *call, w workcopy.Workspace) (string, error) {
			return w.ApplyBranch(c.text("name"))
		}),
	},
	{
		use: "delete <name>", short: "Delete a branch", example: "boxgate local branch delete plan-b",
		long:  "Unsaved work is first kept as a checkpoint.",
		flags: workspaceFlags, run: overwriting("deleted the branch", func(c *call, w workcopy.Workspace) (string, error) {
			return w.DeleteBranch(c.text("name"))
		}),
	},
}}
