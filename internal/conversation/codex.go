package conversation

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"slices"
	"time"
)

// codex drives codex exec.
type codex struct{}

func (codex) toolTimeout() time.Duration { return longToolTimeout }

func (codex) args(ctx context.Context, t *turn) []string {
	// JSON's strings and lists are TOML's too.
	server := fmt.Sprintf(`{command=%s, args=%s, env_vars=%s, tool_timeout_sec=%v, required=true, default_tools_approval_mode="approve"}`,
		asJSON(t.Server[0]), asJSON(t.Server[1:]), asJSON(slices.Sorted(maps.Keys(t.settings))), longToolTimeout.Seconds())
	args := slices.Concat([]string{"exec"}, t.Args, []string{"--json", "-c", "mcp_servers.boxgate_agent=" + server})
	// Codex would merge the user's own entry into one of the same name, token and all.
	if !slices.Contains(t.Args, "--ignore-user-config") && exec.CommandContext(ctx, t.Agent, "mcp", "get", "boxgate").Run() == nil {
		args = append(args, "-c", "mcp_servers.boxgate.enabled=false")
	}
	if t.session != "" {
		args = append(args, "resume", t.session)
	}
	return append(args, "-")
}

type codexEvent struct {
	Type, Message string
	ThreadID      string `json:"thread_id"`
	Error         struct{ Message string }
	Item          struct{ Type, Text, Tool, Command string }
}

func (codex) talk(t *turn, input io.WriteCloser, output *bufio.Reader) error {
	t.send(input)
	outcome := errUnfinished
	for event := range events[codexEvent](output) {
		switch event.Type {
		case "thread.started":
			if err := t.begin(event.ThreadID); err != nil {
				return err
			}
		case "item.started":
			t.noteTool(cmp.Or(event.Item.Tool, event.Item.Command, event.Item.Type))
		case "item.completed":
			if event.Item.Type == "agent_message" {
				t.Say(event.Item.Text)
			}
		case "error": // it may try again
			t.Note("codex: %s", event.Message)
		case "turn.completed":
			outcome = nil
		case "turn.failed":
			outcome = errors.New(event.Error.Message)
		}
	}
	return outcome
}
