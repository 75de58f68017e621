package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/boxgate/boxgate/internal/policydev"
	"github.com/boxgate/boxgate/internal/policyset"
	"github.com/boxgate/boxgate/policies/abi"
)

var errOneAction = errors.New("give the action as one argument, in quotes, as in 'git push --force'")

func (a *author) checkCommand() *cobra.Command {
	var config, module string
	cmd := &cobra.Command{
		Use: "check <action>", Short: "Explain who would decide an action, and why",
		Long: `Shows each policy's and rule's answer for each command in the text, and exits 0 only
if the action is allowed. Nothing runs, and no name is resolved, so it does not show
the refusal of a private address. An action is a command for bash, or one of

` + policydev.ActionForms,
		Example: `  boxgate policy check 'git push --force'
  boxgate policy check --policy mine/mine.wasm --role human 'terraform apply'
  caddy adapt | boxgate policy check --config - '@egress example.com:443'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errOneAction
			}
			cfg, err := a.configuration(cmd, config, module)
			if err != nil {
				return err
			}
			return a.check(cmd, cfg, args[0])
		},
	}
	cmd.Flags().StringVar(&config, "config", "Caddyfile", "a Caddyfile, or caddy adapt's output as a .json `file` or - for stdin")
	cmd.Flags().StringVar(&module, "policy", "", "a .wasm `file` to ask, in place of a configuration")
	cmd.MarkFlagsMutuallyExclusive("config", "policy")
	a.addSettingFlag(cmd)
	a.addCallerFlags(cmd)
	return cmd
}

func (a *author) configuration(cmd *cobra.Command, config, module string) (policyset.Config, error) {
	if module != "" {
		settings, err := a.givenSettings()
		return policydev.OneModule(module, settings), err
	} else if len(a.settings) > 0 {
		return policyset.Config{}, errors.New("--set goes with --policy; a configuration has its own settings")
	}
	return policydev.ReadGatewayConfig(cmd.Context(), config, cmd.InOrStdin())
}

func (a *author) check(cmd *cobra.Command, cfg policyset.Config, action string) error {
	trial, err := policydev.Open(cmd.Context(), cfg, policyLog(cmd))
	if err != nil {
		return err
	}
	outcome, err := trial.Try(cmd.Context(), a.caller(), action)
	if err := errors.Join(err, trial.Close()); err != nil {
		return err
	}
	err = a.print(cmd, outcome, func(w io.Writer) { printOutcome(w, outcome) })
	if err == nil && outcome.Decision != abi.Allow.String() {
		return exitCode(1)
	}
	return err
}

func printOutcome(w io.Writer, outcome policydev.Outcome) {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for i, answer := range outcome.Answers {
		if i == 0 || answer.Input != outcome.Answers[i-1].Input || answer.Policy == outcome.Answers[0].Policy {
			fmt.Fprintln(columns, answer.Input)
		}
		fmt.Fprintf(columns, "  %s\t%s\n", answer.Policy, describeAnswer(answer))
	}
	_ = columns.Flush() // as with any other print
	fmt.Fprintln(w, outcome)
}

func describeAnswer(answer policydev.Answer) string {
	text := answer.Decision
	if answer.Audit && answer.Decision != abi.Allow.String() {
		text += " (not enforced)"
	}
	if answer.Status != 0 {
		text += fmt.Sprint(" with status ", answer.Status)
	}
	if answer.Reason != "" {
		text += ": " + answer.Reason
	}
	return strings.Join(append([]string{text}, answer.Headers...), "; ")
}
