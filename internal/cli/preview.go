package cli

import (
	"fmt"
	"strconv"
)

var previewCommands = command{use: "preview", short: "Give a box's ports URLs", children: []command{
	{
		use: "url <port>", short: "Print a port's URL, and perhaps start its server",
		example: "boxgate preview url 5173 --cmd 'npm run dev'",
		flags: []flag{
			{"cmd", "cmd", "", "a `command` that is started, and started again whenever it ends"},
			cwdFlag,
			{"access", "access", "", "public, or private to need a token or sign-in too"},
		},
		route: postInBox + "/services", show: value("url"),
		prepare: func(c *call) error {
			port, err := strconv.Atoi(c.text("port"))
			if err != nil {
				return fmt.Errorf("the port is a number, not %q", c.text("port"))
			}
			c.fields["port"] = port
			return nil
		},
	},
	{
		use: "ports", short: "List the ports that are listening", example: "boxgate preview ports",
		route: getInBox + "/preview/ports", show: table("ports", "port", "url"),
	},
	{
		use: "wait <port>", short: "Wait until a port takes connections, or exit with 124", example: "boxgate preview wait 5432 --timeout 30",
		flags: []flag{{"waitSec", "timeout", 60, "how many `seconds` to wait"}},
		route: getInBox + "/preview/ports/{port}",
		verdict: func(r reply) error {
			if r["listening"] == true {
				return nil
			}
			note("nothing listens on port %s", r.cell("port"))
			return timedOut
		},
	},
}}
