// Package conversation is boxgate agent: it runs one conversation of a coding
// agent's CLI, a process for each turn, and gives it a turn for each report.
package conversation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/client"
)

// Options say which conversation to run, and how.
type Options struct {
	Agent   string   // one of [Agents]
	Name    string   // tells apart an agent's conversations in one directory
	Args    []string // for the agent's CLI
	Server  []string // the command line of boxgate mcp
	Gateway client.Client
	Retry   bool // try again the reports that were set aside

	Opening string        // the prompt on the command line, if any
	Prompts <-chan string // further ones

	Say  func(text string)                // shows what the model has written
	Note func(format string, args ...any) // tells the person anything else
}

// Agents returns the programs that there are drivers for.
func Agents() []string { return slices.Sorted(maps.Keys(drivers)) }

type runner struct {
	Options
	driver driver
	state  *state
	away   bool // the person knows that the gateway does not answer
}

// Run goes on until ctx ends, or the gateway refuses the token, or the disk the state.
func Run(ctx context.Context, o Options) (err error) {
	r := &runner{Options: o, driver: drivers[o.Agent]}
	if err := r.check(); err != nil {
		return err
	}
	if r.state, err = openState(ctx, o.Agent, o.Name); err != nil {
		return err
	}
	defer r.state.close()
	if _, err := r.inbox(ctx, 0, nil); err != nil { // a wrong endpoint or token is no outage
		return err
	}
	r.pickUp()
	for err = r.state.save(); err == nil; {
		err = errors.Join(r.step(ctx), ctx.Err())
	}
	return err
}

func (r *runner) pickUp() {
	s := r.state
	if s.Session == "" {
		r.Note("conversation %s begins, on %s", s.ID, r.Gateway.Endpoint)
	} else {
		r.Note("conversation %s goes on, in %s's session %s", s.ID, r.Agent, s.Session)
	}
	if s.Running {
		r.Note("its last turn was cut off")
	}
	s.Running = false
	for id, tries := range s.Tries {
		if r.Retry {
			s.Tries[id] = 0
		} else if tries >= maxTries {
			r.noteSetAside(id)
		}
	}
	if r.Opening != "" && r.Opening == s.Opening.Prompt && s.Opening.Answered {
		r.Note("that prompt has been answered, and is not sent again; to repeat it, type it")
		r.Opening = ""
	}
}

// step runs the turn that is due, or waits until one may be.
func (r *runner) step(ctx context.Context) error {
	due, err := r.dueReports(ctx)
	if err = r.bearOutage(err); err != nil {
		return err
	}
	switch {
	case len(due) > 0:
		return r.deliver(ctx, due[0])
	case r.Opening != "":
		return r.open(ctx)
	}
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	select {
	case prompt := <-r.Prompts:
		stop()
		return r.takeTurn(ctx, prompt, func() {})
	case <-r.news(waiting):
		return nil
	}
}

// open sends the prompt of the command line, which a command that is run again has again.
func (r *runner) open(ctx context.Context) error {
	prompt, before := r.Opening, r.state.Opening
	r.Opening, r.state.Opening = "", opening{Prompt: prompt}
	if prompt == before.Prompt && r.state.Session != "" {
		r.Note("repeating the prompt, whose turn did not end well")
		prompt = "[boxgate] This is a repeat: the turn for this prompt did not end well. Check what is done already before you do it again.\n\n" + prompt
	}
	return r.takeTurn(ctx, prompt, func() { r.state.Opening.Answered = true })
}

// takeTurn has an error only if the runner cannot go on. If the turn ends well, what
// succeeded changes in the state is saved in one write with the reports that were fetched.
func (r *runner) takeTurn(ctx context.Context, prompt string, succeeded func()) error {
	s := r.state
	s.Running = true
	if err := s.save(); err != nil {
		return err
	}
	fetched, err := r.runTurn(ctx, prompt, s.Session)
	if errors.Is(err, errNeverBegan) && s.Session != "" && !s.Established && ctx.Err() == nil {
		r.Note("%s has not kept session %s, in which no turn had ended; starting another", r.Agent, s.Session)
		fetched, err = r.runTurn(ctx, prompt, "")
	}
	switch {
	case err == nil:
		s.Established, s.Handled = true, append(s.Handled, fetched...)
		succeeded()
	case ctx.Err() != nil:
		return nil
	}
	s.Running = false
	if err := s.save(); err != nil {
		return err
	}
	if err != nil {
		r.Note("the turn failed: %v", err)
	} else {
		r.Note("the turn has ended")
	}
	return nil
}

func (r *runner) check() error {
	if r.driver == nil {
		return fmt.Errorf("the agent is one of %s, not %q", strings.Join(Agents(), ", "), r.Agent)
	}
	if len(r.Args) > 0 && (r.Args[0] == "--" || !strings.HasPrefix(r.Args[0], "-")) { // the CLI would take it for a prompt, in every turn
		return fmt.Errorf("only %s's own flags go after its name, not %q; a prompt goes before it, with --prompt", r.Agent, r.Args[0])
	}
	if _, err := exec.LookPath(r.Agent); err != nil {
		return fmt.Errorf("%s is not on the PATH; install it, and sign in to it", r.Agent)
	}
	return nil
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
