package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/boxgate/boxgate/internal/problem"
)

// maxReply is above the largest reply: two outputs of 1 MiB with every byte escaped.
const maxReply = 16 << 20

type client struct{ endpoint, token, box, output string }

// call decodes the reply into out. With --output json it also prints the reply, an error's too.
func (c *client) call(cmd *cobra.Command, method, path string, in, out any) error {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(cmd.Context(), method, strings.TrimSuffix(c.endpoint, "/")+path, &body)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+c.token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return fmt.Errorf("no gateway answers: %w", err)
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(resp.Body, maxReply))
	if err != nil {
		return err
	}
	var refusal problem.Error
	if resp.StatusCode >= http.StatusBadRequest {
		out = &refusal
	}
	if json.Unmarshal(reply, out) != nil {
		return fmt.Errorf("%s answered %s, and not as a gateway does", c.endpoint, resp.Status)
	}
	if c.output == "json" {
		fmt.Fprintf(cmd.OutOrStdout(), "%s", reply)
	}
	if resp.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%w (%d %s)\n%s", &refusal, resp.StatusCode, refusal.Code, refusal.Hint)
	}
	return nil
}
