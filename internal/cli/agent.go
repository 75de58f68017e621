package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/boxgate/boxgate/internal/conversation"
)

var agentCommand = command{
	use: "agent <cli> [args...]", short: "Run a conversation of claude, codex or gemini, and resume it when a report arrives",
	long: `Arguments after the CLI's name go to that CLI. Each line that you type is a further prompt, and Ctrl-C stops.
The same command, in the same directory, picks the conversation up.`,
	example: `boxgate agent --prompt 'Build a to-do app in a box, and hand it over for review' claude --model opus
boxgate agent --name shop --local-files codex --sandbox workspace-write`,
	flags: []flag{
		{"prompt", "prompt p", "", "the first prompt"},
		{"name", "name", "", "tells this conversation from the CLI's others in this directory"},
		{"localFiles", "local-files", false, "let it use sandbox_sync and sandbox_pull, which reach any file that you can"},
		{"retry", "retry", false, "try again the reports that were set aside"},
	},
	passFlags: true,
	run:       runAgent,
}

func runAgent(c *call) error {
	if !utf8.ValidString(c.text("prompt")) {
		return errors.New("the prompt is not UTF-8")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	underNohup := signal.Ignored(syscall.SIGHUP)
	ctx, release := withInterrupt(c.ctx)
	defer release()
	if underNohup {
		signal.Ignore(syscall.SIGHUP)
	}
	err = conversation.Run(ctx, conversation.Options{
		Agent: c.text("cli"), Name: c.text("name"), Args: take[[]string](c, "args"), Retry: take[bool](c, "retry"),
		Server:  []string{self, "mcp", fmt.Sprint("--no-local-files=", !take[bool](c, "localFiles"))},
		Gateway: c.gateway, Opening: strings.TrimSpace(c.text("prompt")), Prompts: typedPrompts(),
		Note: note,
		Say: func(text string) {
			if c.json() {
				printJSON(reply{"text": text})
			} else {
				printContent(text)
			}
		},
	})
	if ctx.Err() != nil {
		return interrupted
	}
	return err
}

// typedPrompts is never closed: reports go on arriving after the input has ended.
func typedPrompts() <-chan string {
	const longest = 1 << 20
	prompts := make(chan string)
	signal.Ignore(syscall.SIGTTIN) // in the background, reading the terminal would stop the runner
	go func() {
		lines := bufio.NewScanner(os.Stdin)
		for lines.Buffer(nil, longest); lines.Scan(); {
			if prompt := strings.TrimSpace(lines.Text()); prompt != "" {
				prompts <- prompt
			}
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			note("a prompt is over 1 MiB; no more are read")
		}
	}()
	return prompts
}
