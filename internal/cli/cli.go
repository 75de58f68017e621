// Package cli is the boxgate command, a client of a gateway's REST API.
package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/version"
)

// exitCode is the error of a command that has failed, and has said why itself.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

// The codes that shells and timeout(1) give.
const (
	failed      exitCode = 1
	timedOut    exitCode = 124
	interrupted exitCode = 130
	brokenPipe  exitCode = 141
)

// Main runs the command line, and exits.
func Main() {
	var o options
	err := newRoot(&o).Execute()
	if err == nil {
		return
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		os.Exit(int(code))
	}
	message := err.Error()
	if refusal, ok := errors.AsType[*problem.Error](err); ok {
		if o.ownServer && refusal.Code == problem.Unauthenticated {
			refusal.Hint = "This is your own boxgate serve, which needs no token: unset BOXGATE_TOKEN, or leave --token out."
		}
		message = fmt.Sprintf("%v (%d %s)\n%s", err, refusal.GetStatus(), refusal.Code, refusal.Hint)
		if o.json() {
			printJSON(refusal)
		}
	}
	fmt.Fprintln(os.Stderr, "boxgate:", printableLines(message))
	os.Exit(int(failed))
}

func newRoot(o *options) *cobra.Command {
	root := &cobra.Command{
		Use:   "boxgate",
		Short: "Work in the boxes of a boxgate gateway",
		Example: `  export BOXGATE_BOX=$(boxgate boxes start)
  boxgate files sync .
  boxgate bash 'npm test'`,
		Version:           version.String(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(*cobra.Command, []string) error { return o.resolve() },
	}
	o.addFlags(root)
	root.AddCommand(newPolicyCommand(o))
	for _, c := range slices.Concat(
		[]command{healthCommand, serveCommand, bashCommand, boxCommands, jobCommands, ptyCommands, fileCommands, previewCommands,
			secretCommands, tokenCommands, signInCommand, approvalCommands, auditCommand, adapterCommand, localCommands, agentCommand, reviewCommands, reportCommand,
			repoCommands, spaceCommands},
		screenCommands, toolCommands, mcpServerCommands,
	) {
		root.AddCommand(c.build(o))
	}
	return root
}
