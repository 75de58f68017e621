package cli

import (
	"cmp"
	"errors"

	"github.com/boxgate/boxgate/internal/client"
)

var signalFlag = flag{"signal", "signal", "", "send only this, such as SIGINT (default SIGTERM, and SIGKILL after 3 s)"}

var jobCommands = command{use: "jobs", short: `Follow and stop a box's commands, such as those of "bash --background"`, children: []command{
	{
		use: "list", short: "List the commands that run, and the latest that have ended", example: "boxgate jobs list",
		route: getInBox + "/exec", show: table("processes", "execId", "startedAt", "exitCode", "cmd"),
	},
	{
		use: "wait <execId>", short: "Wait for a command, print its output, and exit with its code", example: `boxgate jobs wait "$JOB"`,
		flags: []flag{{"waitSec", "timeout", 86400, "exit with 124 after this many `seconds`"}},
		route: getInBox + "/exec/{execId}", show: showOutputs, verdict: exitAsResult,
	},
	{
		use: "logs <execId>", short: "Print a command's output so far", example: `boxgate jobs logs --follow "$JOB"`,
		flags: []flag{
			{"follow", "follow f", false, "go on until it ends, and exit with its code; Ctrl-C leaves it running"},
			{"tail", "tail", 0, "start this many `bytes` before the end"},
		},
		run: printLogs,
	},
	{
		use: "stop <execId>", short: "End all that a command has started", example: `boxgate jobs stop "$JOB"`,
		flags: []flag{signalFlag}, route: deleteInBox + "/exec/{execId}",
	},
}}

func printLogs(c *call) error {
	execID, offset := c.text("execId"), -int64(take[int](c, "tail"))
	if offset > 0 {
		return errors.New("--tail cannot be negative")
	}
	var out outputs
	write := func(piece client.Piece) error {
		if !c.json() {
			return out.write(piece)
		}
		printJSON(piece)
		return nil
	}
	if !take[bool](c, "follow") {
		return cmp.Or(c.gateway.Log(c.ctx, execID, offset, write), out.checkWhole())
	}
	if _, err := c.gateway.Process(c.ctx, execID); err != nil { // Follow would wait for a gateway that is not there
		return err
	}
	last, err := c.gateway.Follow(c.ctx, execID, offset, write)
	if err != nil {
		return err
	}
	return cmp.Or(exitAs(last), out.checkWhole())
}
