package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// A param is an argument in a command's usage line.
type param struct {
	field        string
	needed, many bool
}

type params []param

func parseParams(use string) (all params) {
	for _, word := range strings.Fields(use)[1:] {
		all = append(all, param{field: strings.Trim(word, "<>[]."), needed: word[0] == '<', many: strings.Contains(word, "...")})
	}
	return all
}

func (all params) check(cmd *cobra.Command, args []string) error {
	tooFew := len(args) < len(all) && all[len(args)].needed
	tooMany := len(args) > len(all) && !slices.ContainsFunc(all, func(p param) bool { return p.many })
	if tooFew || tooMany {
		return fmt.Errorf("usage: %s\n%s", cmd.UseLine(), cmd.Example)
	}
	// An unset variable in a script must not stand for the default box, or for all of a route.
	for i, arg := range args[:min(len(args), len(all))] {
		if _, isID := listings[all[i].field]; isID && arg == "" {
			return fmt.Errorf("%s is empty", all[i].field)
		}
	}
	return nil
}

func (all params) fields(args []string) map[string]any {
	fields := map[string]any{}
	for i, p := range all {
		if p.many {
			fields[p.field] = append([]string{}, args[min(i, len(args)):]...)
		} else if i < len(args) {
			fields[p.field] = args[i]
		}
	}
	return fields
}
