package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/boxgate/boxgate/internal/serve"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"github.com/boxgate/boxgate/internal/client"
)

// options are the flags of every command, and the client that they and the environment describe.
type options struct {
	endpoint, token, box, output string
	gateway                      client.Client
	ownServer                    bool // the endpoint is this user's boxgate serve
}

func (o *options) json() bool { return o.output == "json" }

func (o *options) addFlags(root *cobra.Command) {
	// The environment is not in the defaults, which the help would print.
	flags := root.PersistentFlags()
	flags.StringVar(&o.endpoint, "endpoint", "", "the gateway's URL (default $BOXGATE_ENDPOINT, or http://localhost:8080)")
	flags.StringVar(&o.token, "token", "", "the token (default $BOXGATE_TOKEN)")
	flags.StringVar(&o.box, "box", "", "the box's id (default $BOXGATE_BOX)")
	flags.StringVar(&o.output, "output", "text", "text, or json for the gateway's own reply")
	_ = errors.Join( // both flags exist
		root.RegisterFlagCompletionFunc("box", o.completer("box")),
		root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp)),
	)
}

func (o *options) resolve() error {
	if o.output != "text" && !o.json() {
		return fmt.Errorf("--output is text or json, not %q", o.output)
	}
	header, err := o.header()
	if err != nil {
		return err
	}
	endpoint, box := cmp.Or(o.endpoint, os.Getenv("BOXGATE_ENDPOINT"), os.Getenv("TCB_SANDBOX_ENDPOINT"), "http://localhost:8080"), os.Getenv("BOXGATE_BOX")
	if own, ok := serve.Find(endpoint); ok {
		endpoint, box, o.ownServer = own.Endpoint, own.Box, true
		header.Set("Authorization", cmp.Or(header.Get("Authorization"), "Bearer "+own.Token))
	}
	o.gateway, err = client.New(endpoint, header)
	o.box = cmp.Or(o.box, o.gateway.Box, box)
	o.gateway.Box = o.box
	return err
}

// header's errors quote no value, since it may be a token.
func (o *options) header() (http.Header, error) {
	var given map[string]string
	if text := os.Getenv("TCB_SANDBOX_HEADERS_JSON"); text != "" && json.Unmarshal([]byte(text), &given) != nil {
		return nil, errors.New(`TCB_SANDBOX_HEADERS_JSON is not an object of strings, such as {"X-Trace-Id": "demo"}`)
	}
	header := http.Header{}
	for name, value := range given {
		header.Set(name, value)
	}
	if token := strings.TrimSpace(cmp.Or(o.token, os.Getenv("BOXGATE_TOKEN"))); token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	if conversation := os.Getenv("BOXGATE_CONVERSATION"); conversation != "" {
		header.Set("Boxgate-Conversation", conversation)
	}
	for name := range header {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(header.Get(name)) {
			return nil, fmt.Errorf("the header %q has a character that HTTP does not allow", name)
		}
	}
	return header, nil
}
