package cli

import (
	"fmt"
	"os"
	"strings"
)

const (
	spacePath = "/v1/spaces/{spaceId}"
	// spaceWaitSec is one round of a wait, short enough for any proxy on the way.
	spaceWaitSec = 25
)

var noSetupWaitFlag = flag{"noWait", "no-wait", false, "do not wait for the setup scripts"}

var spaceCommands = command{use: "spaces", short: "Make and remove spaces: boxes with checkouts of repos", children: []command{
	{
		use: "create <name> <repos>...", short: "Make a space, print its id, and wait until it is ready",
		example: "SPACE=$(boxgate spaces create fix-login shop api)\n" + `export BOXGATE_BOX=$(boxgate boxes start --space "$SPACE")`,
		flags: []flag{
			{"branch", "branch", "", "the branch to work on (default a new one)"},
			{"base", "base", "", "the branch, tag or commit to start from (default the repo's HEAD)"},
			noSetupWaitFlag,
		},
		run: provision("POST /v1/spaces"),
	},
	{
		use: "list", short: "List the team's spaces", example: "boxgate spaces list",
		flags: []flag{{"kept", "kept", false, "list the removed ones whose unpushed work is kept"}}, run: listSpaces,
	},
	{
		use: "show <spaceId>", short: "Describe a space, with the output of a setup that failed", example: `boxgate spaces show "$SPACE"`,
		route: "GET " + spacePath,
		show: func(r reply) {
			details("id", "name", "state", "boxId", "repos.name", "repos.branch", "createdAt", "ending", "failure.reason", "kept.reason", "kept.removedAt", "kept.bytes")(r)
			printContent(r.object("failure").text("output"))
		},
	},
	{
		use: "retry <spaceId>", short: "Set a failed space up again from clean checkouts, and wait until it is ready", example: `boxgate spaces retry "$SPACE"`,
		flags: []flag{noSetupWaitFlag}, run: provision("POST " + spacePath + "/retry"),
	},
	{
		use: "merged <spaceId>", short: "Say that a space's pull request is merged, so that it goes once it is idle", example: `boxgate spaces merged "$SPACE"`,
		route: "POST " + spacePath + "/merged",
	},
	{
		use: "remove <spaceId>", short: "Run a space's archive scripts, and remove it; unpushed work is kept", example: `boxgate spaces remove "$SPACE"`,
		route: "DELETE " + spacePath,
		show: func(r reply) {
			if r["kept"] != nil {
				note("its unpushed work is kept; get it back with: boxgate spaces restore %s", r.text("id"))
			}
		},
	},
	{
		use: "restore <spaceId> [name]", short: "Make a space from a removed one's kept work, print its id, and wait until it is ready",
		example: `boxgate spaces restore "$SPACE"`, flags: []flag{noSetupWaitFlag},
		prepare: func(c *call) error {
			c.fields["restore"] = take[string](c, "spaceId")
			return nil
		},
		run: provision("POST /v1/spaces"),
	},
	{use: "purge <spaceId>", short: "Delete a removed space's kept work for good", example: `boxgate spaces purge "$SPACE"`, route: "DELETE " + spacePath + "/kept"},
}}

func listSpaces(c *call) error {
	show := table("spaces", "id", "state", "boxId", "createdAt", "repos.name", "name")
	if take[bool](c, "kept") {
		c.fields["state"], show = "removed", table("spaces", "id", "kept.removedAt", "kept.bytes", "repos.name", "name")
	}
	return command{route: "GET /v1/spaces", show: show}.send(c)
}

// provision prints the id before it waits, so that it is known whatever ends the wait.
func provision(route string) func(*call) error {
	return func(c *call) error {
		waits := !take[bool](c, "noWait")
		defer c.mentionTeamsApprovals()()
		space, err := ask[reply](c, route)
		if err != nil {
			return err
		}
		if !c.json() {
			value("id")(space)
		}
		c.fields = map[string]any{"spaceId": space.text("id"), "waitSec": spaceWaitSec}
		for waits && space["state"] == "provisioning" {
			if space, err = ask[reply](c, "GET "+spacePath); err != nil {
				return err
			}
		}
		if c.json() {
			printJSON(space)
		}
		return checkProvisioned(space)
	}
}

func checkProvisioned(space reply) error {
	switch space["state"] {
	case "ready", "provisioning":
		return nil
	case "failed":
		failure := space.object("failure")
		if output := strings.TrimRight(failure.text("output"), "\r\n"); output != "" {
			fmt.Fprintln(os.Stderr, printableLines(output))
		}
		return fmt.Errorf("%s\nOnce that is mended: boxgate spaces retry %s", failure.text("reason"), space.text("id"))
	default:
		return fmt.Errorf("the space is %s", space.text("state"))
	}
}
