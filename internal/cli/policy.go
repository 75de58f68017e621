package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/boxgate/boxgate/internal/policydev"
)

// An author has the flags that the policy commands share.
type author struct {
	*options
	who      policydev.Caller
	settings []string
}

func newPolicyCommand(o *options) *cobra.Command {
	a := &author{options: o}
	cmd := &cobra.Command{
		Use: "policy", Short: "Write and try policies, with no gateway running",
		Example: `  boxgate policy new mine
  boxgate policy test mine
  boxgate policy build mine
  boxgate policy check --policy mine/mine.wasm 'terraform apply'`,
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.newCommand(), a.buildCommand(), a.testCommand(), a.checkCommand(), a.benchCommand())
	return cmd
}

func (a *author) addCallerFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.who.Actor, "actor", "agent", "the name of the caller's token")
	cmd.Flags().StringVar(&a.who.Role, "role", "agent", "the caller's role")
	cmd.Flags().StringVar(&a.who.Team, "team", "default", "the caller's team")
	cmd.Flags().StringVar(&a.who.Cwd, "cwd", "/work", "the directory in the box")
}

func (a *author) caller() policydev.Caller {
	who := a.who
	who.Box = cmp.Or(a.box, "example")
	return who
}

func (a *author) addSettingFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&a.settings, "set", nil, "a `setting` of the module, as in 'programs make \"npm test\"'; can be repeated")
}

func (a *author) givenSettings() (policydev.Settings, error) {
	settings := policydev.Settings{}
	for _, line := range a.settings {
		if err := settings.Add(line); err != nil {
			return nil, fmt.Errorf("--set: %w", err)
		}
	}
	return settings, nil
}

// print writes result as JSON or has text write it, as --output says.
func (a *author) print(cmd *cobra.Command, result any, text func(io.Writer)) error {
	if a.output == "text" {
		text(cmd.OutOrStdout())
		return nil
	}
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// policyLog shows what a policy prints.
func policyLog(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey || attr.Key == slog.LevelKey {
			return slog.Attr{}
		}
		return attr
	}}))
}

// targetOf takes the project or module from the front of args. It is the current directory if there is none.
func targetOf(args []string) string {
	if len(args) == 0 {
		return "."
	}
	return args[0]
}
