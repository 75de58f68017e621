package conversation

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"
)

// claude drives Claude Code in its print mode.
type claude struct{}

func (claude) toolTimeout() time.Duration { return longToolTimeout }

func (claude) args(_ context.Context, t *turn) []string {
	env := map[string]string{}
	for name := range t.settings {
		env[name] = "${" + name + ":-}"
	}
	server := map[string]any{"command": t.Server[0], "args": t.Server[1:], "env": env, "timeout": longToolTimeout.Milliseconds(), "alwaysLoad": true}
	args := slices.Concat(t.Args, []string{
		"--print", "--verbose", "--output-format", "stream-json", "--allowedTools", "mcp__boxgate",
		"--mcp-config", asJSON(map[string]any{"mcpServers": map[string]any{"boxgate": server}}),
	})
	if t.session != "" {
		args = append(args, "--resume", t.session)
	}
	return args
}

type claudeEvent struct {
	Type, Subtype, Result string
	SessionID             string `json:"session_id"`
	IsError               bool   `json:"is_error"`
	Errors                []string
	Message               struct {
		Content []struct{ Type, Text, Name string }
	}
}

func (claude) talk(t *turn, input io.WriteCloser, output *bufio.Reader) error {
	t.send(input)
	outcome := errUnfinished
	for event := range events[claudeEvent](output) {
		switch {
		case event.Type == "system" && event.Subtype == "init":
			if err := t.begin(event.SessionID); err != nil {
				return err
			}
		case event.Type == "assistant":
			for _, block := range event.Message.Content {
				switch block.Type {
				case "text":
					t.Say(block.Text)
				case "tool_use":
					t.noteTool(strings.TrimPrefix(block.Name, "mcp__boxgate__"))
				}
			}
		case event.Type == "result" && event.Subtype == "success" && !event.IsError:
			outcome = nil
		case event.Type == "result":
			outcome = errors.New(cmp.Or(event.Result, strings.Join(event.Errors, "; "), event.Subtype))
		}
	}
	return outcome
}
