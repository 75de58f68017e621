package cli

import "github.com/boxgate/boxgate/internal/workcopy"

var checkpointCommands = command{use: "checkpoint", short: "Save states of the workspace, and go back to them", example: "boxgate local checkpoint create base", children: []command{
	{
		use: "create [name]", short: "Save the current state, and print its name", example: "boxgate local checkpoint create base",
		flags: workspaceFlags, run: locally(func(c *call, w workcopy.Workspace) error {
			made, err := w.CreateCheckpoint(c.text("name"))
			if err != nil {
				return err
			}
			return c.printResult(made, value("name"))
		}),
	},
	{
		use: "list", short: "List the checkpoints", example: "boxgate local checkpoint list",
		flags: workspaceFlags, run: locally(func(c *call, w workcopy.Workspace) error {
			all, err := w.ListCheckpoints()
			if err != nil {
				return err
			}
			return c.printResult(reply{"checkpoints": all}, table("checkpoints", "name", "createdAt", "branch", "before"))
		}),
	},
	{
		use: "restore <name>", short: "Go back to a checkpoint", example: "boxgate local checkpoint restore base",
		long:  "The baseline stays. Unsaved work is first kept as a checkpoint.",
		flags: workspaceFlags, run: overwriting("restored the checkpoint", func(c *call, w workcopy.Workspace) (string, error) {
			return w.RestoreCheckpoint(c.text("name"))
		}),
	},
	{
		use: "delete <names>...", short: "Delete checkpoints, and free what only they hold", example: "boxgate local checkpoint delete auto-1 auto-2",
		flags: workspaceFlags, run: locally(func(c *call, w workcopy.Workspace) error {
			names := take[[]string](c, "names")
			if err := w.DeleteCheckpoints(names...); err != nil {
				return err
			}
			return c.printResult(reply{"deleted": names}, func(reply) {})
		}),
	},
}}
