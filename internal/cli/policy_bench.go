package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/boxgate/boxgate/internal/policydev"
)

func (a *author) benchCommand() *cobra.Command {
	var span time.Duration
	cmd := &cobra.Command{
		Use: "bench [directory | file.wasm] <action>", Short: "Measure the time and fuel of a decision",
		Long: `Has a module, or a Go project, judge each command in the text over and over, metered
as in the gateway. An action is a command for bash, or one of

` + policydev.ActionForms,
		Example: `  boxgate policy bench mine 'terraform apply'
  boxgate policy bench bin/policies/ratelimit.wasm --set 'httpRequest 50 1s' '@http GET /'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) > 2 {
				return errOneAction
			}
			return a.bench(cmd, targetOf(args[:len(args)-1]), args[len(args)-1], span)
		},
	}
	cmd.Flags().DurationVar(&span, "time", time.Second, "how long to measure")
	a.addSettingFlag(cmd)
	a.addCallerFlags(cmd)
	return cmd
}

func (a *author) bench(cmd *cobra.Command, target, action string, span time.Duration) error {
	settings, err := a.settingsFor(target)
	if err != nil {
		return err
	}
	return policydev.WithModule(cmd.Context(), target, func(module string) error {
		costs, err := policydev.Bench(cmd.Context(), module, settings, a.caller(), action, span)
		if err != nil {
			return err
		}
		return a.print(cmd, costs, func(w io.Writer) {
			for _, cost := range costs {
				fmt.Fprintf(w, "%s\n  %s in %v, for %s units of fuel (means of %s decisions; at most %s units)\n", cost.Input, cost.Decision,
					cost.Time, humanize.Comma(cost.Fuel), humanize.Comma(cost.Decisions), humanize.Comma(cost.MostFuel))
			}
		})
	})
}
