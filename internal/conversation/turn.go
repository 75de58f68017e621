package conversation

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/adapter"
)

// A driver knows one CLI.
type driver interface {
	// toolTimeout is how long the CLI lets a tool call take.
	toolTimeout() time.Duration
	// args returns the command line of a turn, without the program.
	args(ctx context.Context, t *turn) []string
	// talk sends the prompt and follows the turn. It returns nil only if that has ended well.
	talk(t *turn, input io.WriteCloser, output *bufio.Reader) error
}

// drivers are by their programs' names.
var drivers = map[string]driver{"claude": claude{}, "codex": codex{}, "gemini": gemini{}}

// longToolTimeout leaves a margin over the gateway's longest wait.
const longToolTimeout = 32 * time.Minute

var (
	errUnfinished = errors.New("the CLI ended before the turn did")
	errNeverBegan = errors.New("the CLI opened no session")
)

// A turn is one run of the CLI, as its driver sees it.
type turn struct {
	*runner
	prompt   string
	session  string            // to resume; empty for a new one
	settings map[string]string // for boxgate mcp; they are in the CLI's environment too
	began    bool
}

// begin records the session that the CLI has opened.
func (t *turn) begin(session string) error {
	t.began = true
	if session == t.state.Session {
		return nil
	}
	t.Note("%s's session is %s", t.Agent, session)
	t.state.Session = session
	return t.state.save()
}

func (t *turn) noteTool(name string) { t.Note("→ %s", name) }

// runTurn returns the reports that boxgate mcp has passed to the CLI. The gateway's
// "fetched" would not do: its reply may have been lost, or have gone to someone else.
func (r *runner) runTurn(ctx context.Context, prompt, session string) (fetched []string, _ error) {
	journal := filepath.Join(r.state.dir, "journal")
	stopReading, err := adapter.FollowJournal(journal, func(entry adapter.Entry) {
		if entry.ReportID != "" {
			fetched = append(fetched, entry.ReportID)
		} else {
			r.Note("waiting for a person at %s", entry.Link)
		}
	})
	if err != nil {
		return nil, err
	}
	t := &turn{runner: r, prompt: prompt, session: session, settings: r.settings(journal)}
	cmd := exec.Command(r.Agent, r.driver.args(ctx, t)...)
	cmd.Env = os.Environ()
	for name, value := range t.settings {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	err = converse(ctx, cmd, r.state.lock, func(line string) { r.Note("%s: %s", r.Agent, line) },
		func(input io.WriteCloser, output *bufio.Reader) error { return r.driver.talk(t, input, output) })
	stopReading()
	if err != nil && !t.began && cmd.ProcessState != nil && cmd.ProcessState.Exited() {
		err = fmt.Errorf("%w: %w", errNeverBegan, err)
	}
	return fetched, err
}

// settings go by the environment, since any user can read a command line.
func (r *runner) settings(journal string) map[string]string {
	return map[string]string{
		"BOXGATE_ENDPOINT":         r.Gateway.Endpoint,
		"BOXGATE_TOKEN":            r.token(),
		"BOXGATE_BOX":              r.Gateway.Box,
		"BOXGATE_CONVERSATION":     r.state.ID,
		"BOXGATE_JOURNAL":          journal,
		"BOXGATE_TOOL_TIMEOUT_SEC": fmt.Sprint(r.driver.toolTimeout().Seconds()),
		"TCB_SANDBOX_HEADERS_JSON": os.Getenv("TCB_SANDBOX_HEADERS_JSON"),
	}
}

func (r *runner) token() string {
	return strings.TrimPrefix(r.Gateway.Header.Get("Authorization"), "Bearer ")
}

// send gives a CLI its prompt as all of its input, while its output is read.
func (t *turn) send(input io.WriteCloser) {
	go func() {
		_, _ = io.WriteString(input, t.prompt) // a CLI that has ended says why
		input.Close()
	}()
}

// events yields the lines that are JSON. A field of another type than expected stays empty.
func events[Event any](output *bufio.Reader) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for line := range lines(output) {
			var event Event
			if _, isText := errors.AsType[*json.SyntaxError](json.Unmarshal(line, &event)); !isText && !yield(event) {
				return
			}
		}
	}
}

func asJSON(value any) string {
	encoded, _ := json.Marshal(value) // it is strings and numbers
	return string(encoded)
}
