package cli

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/adapter"
)

var adapterCommand = command{
	use: "mcp", short: "Give a coding agent the gateway's tools, as an MCP server on stdio",
	long: `It adds sandbox_sync and sandbox_pull for this machine's files. With a box named, all tools work in that one.
Set BOXGATE_TOOL_TIMEOUT_SEC to the time that the agent allows a tool call (default 60).`,
	example: `claude mcp add boxgate --env BOXGATE_TOKEN="$(boxgate tokens create claude)" -- boxgate mcp`,
	flags:   []flag{{"noLocalFiles", "no-local-files", false, "leave out sandbox_sync and sandbox_pull"}},
	run: func(c *call) error {
		wait, err := bearableWait()
		if err != nil {
			return err
		}
		return adapter.Serve(c.ctx, c.gateway, adapter.Options{Wait: wait, NoLocalFiles: take[bool](c, "noLocalFiles"), Journal: os.Getenv("BOXGATE_JOURNAL")})
	},
}

// bearableWait leaves a margin of the host's timeout for the way there and back.
func bearableWait() (time.Duration, error) {
	const usual, margin, longest = 60, 35, 1800
	seconds := usual
	for _, name := range []string{"PSBX_TOOL_TIMEOUT_SEC", "BOXGATE_TOOL_TIMEOUT_SEC"} { // the last wins
		if text := strings.TrimSpace(os.Getenv(name)); text != "" {
			var err error
			if seconds, err = strconv.Atoi(text); err != nil {
				return 0, fmt.Errorf("%s is a whole number of seconds, not %q", name, text)
			}
		}
	}
	return time.Duration(min(max(seconds, margin)-margin, longest)) * time.Second, nil
}
