// Package cli is the boxgate command, a client of a gateway's REST API.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/boxgate/boxgate/internal/version"
)

// exitCode is the error of a command in a box that failed, and has said why itself.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

// Main runs the command line, and exits.
func Main() {
	err := newRoot().Execute()
	if code, ok := errors.AsType[exitCode](err); ok {
		os.Exit(int(code))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "boxgate:", err)
		os.Exit(1)
	}
}

func newRoot() *cobra.Command {
	var c client
	root := &cobra.Command{
		Use:           "boxgate",
		Short:         "Work in the boxes of a boxgate gateway",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			// Not as the flags' defaults, which the help would print.
			c.endpoint = cmp.Or(c.endpoint, os.Getenv("BOXGATE_ENDPOINT"), "http://localhost:8080")
			c.token, c.box = cmp.Or(c.token, os.Getenv("BOXGATE_TOKEN")), cmp.Or(c.box, os.Getenv("BOXGATE_BOX"))
			if c.output != "text" && c.output != "json" {
				return fmt.Errorf("--output is text or json, not %q", c.output)
			}
			return nil
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&c.endpoint, "endpoint", "", "the gateway's URL (default $BOXGATE_ENDPOINT, or http://localhost:8080)")
	flags.StringVar(&c.token, "token", "", "the token (default $BOXGATE_TOKEN)")
	flags.StringVar(&c.box, "box", "", "the box's id (default $BOXGATE_BOX)")
	flags.StringVar(&c.output, "output", "text", "text, or json for the gateway's own reply")
	root.AddCommand(
		newPolicyCommand(&c),
		&cobra.Command{Use: "health", Short: "Check that the gateway answers", Args: cobra.NoArgs, RunE: c.health},
		&cobra.Command{
			Use: "bash <command>", Short: "Run a command in a box, and exit with its code",
			Example: `  boxgate --box "$BOX" bash 'npm test'`, Args: cobra.ExactArgs(1), RunE: c.bash,
		},
	)
	return root
}

func (c *client) health(cmd *cobra.Command, _ []string) error {
	var reply struct{ OK bool }
	if err := c.call(cmd, http.MethodGet, "/health", nil, &reply); err != nil {
		return err
	}
	if !reply.OK {
		return fmt.Errorf("%s is not a healthy gateway", c.endpoint)
	}
	if c.output == "text" {
		fmt.Fprintln(cmd.OutOrStdout(), "ok")
	}
	return nil
}

func (c *client) bash(cmd *cobra.Command, args []string) error {
	if c.box == "" {
		return errors.New("name a box with --box or BOXGATE_BOX")
	}
	var result struct {
		ExitCode       int
		Stdout, Stderr string
		TimedOut       bool
	}
	if err := c.call(cmd, http.MethodPost, "/v1/boxes/"+url.PathEscape(c.box)+"/exec", map[string]string{"cmd": args[0]}, &result); err != nil {
		return err
	}
	if c.output == "text" {
		fmt.Fprint(cmd.OutOrStdout(), result.Stdout)
		fmt.Fprint(cmd.ErrOrStderr(), result.Stderr)
		if result.TimedOut {
			cmd.PrintErrln("boxgate: the command timed out")
		}
	}
	if result.ExitCode != 0 {
		return exitCode(result.ExitCode)
	}
	return nil
}
