package cli

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/boxgate/boxgate/internal/client"
)

const completionTimeout = 2 * time.Second

// listings say, by an argument's name, where the gateway lists its values.
var listings = map[string]struct{ path, list, value, description string }{
	"box":        {"/v1/boxes", "boxes", "id", "name"},
	"execId":     {client.InBox + "/exec", "processes", "execId", "cmd"},
	"approvalId": {"/v1/approvals", "approvals", "id", "input"},
	"reviewId":   {client.InBox + "/reviews", "reviews", "id", "what"},
	"requestId":  {client.InBox + "/reviews", "reviews", "id", "what"},
	"reportId":   {client.InBox + "/reviews", "reviews", "reportId", "what"},
	"tokenId":    {"/v1/tokens", "tokens", "id", "name"},
	"repo":       {"/v1/repos", "repos", "name", "url"},
	"repos":      {"/v1/repos", "repos", "name", "url"},
	"spaceId":    {"/v1/spaces", "spaces", "id", "name"},
	"server":     {client.InBox + "/mcp-servers", "mcpServers", "name", "command"},
}

// localParams name this machine's files, which the shell completes.
var localParams = []string{"local", "file", "source"}

func (all params) completer(o *options) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) >= len(all) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		if slices.Contains(localParams, all[len(args)].field) {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return o.completer(all[len(args)].field)(cmd, args, typed)
	}
}

func (o *options) completer(field string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (choices []cobra.Completion, _ cobra.ShellCompDirective) {
		listing, listed := listings[field]
		if !listed || o.resolve() != nil { // the flags of the line have been parsed only now
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		r, _ := client.Call[reply](ctx, o.gateway, client.Request{Method: http.MethodGet, Path: listing.path}) // an error leaves no choices
		for _, row := range r.rows(listing.list) {
			if choice := row.cell(listing.value); choice != "" {
				choices = append(choices, cobra.CompletionWithDesc(choice, row.cell(listing.description)))
			}
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	}
}
