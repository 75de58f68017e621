package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"

	"github.com/boxgate/boxgate/internal/client"
)

// outputs writes a command's bytes as they are, each to the stream that it came on.
type outputs struct{ lost int64 }

func (o *outputs) write(piece client.Piece) error {
	to := os.Stdout
	if piece.Stream == "stderr" {
		to = os.Stderr
	}
	o.lost += piece.Lost
	_, err := to.Write(piece.Bytes())
	return err
}

func (o *outputs) checkWhole() error {
	if o.lost > 0 {
		return fmt.Errorf("%d bytes of output are missing, since the box no longer kept them; write so much to a file", o.lost)
	}
	return nil
}

// showOutputs is the view of a command's result.
func showOutputs(r reply) {
	fmt.Print(r.text("stdout"))
	fmt.Fprint(os.Stderr, r.text("stderr"))
}

// exitAs says what the command's own output does not, and returns its code.
func exitAs(p client.Process) error {
	for _, denial := range p.Denials {
		note("denied by %s: %s: %s", cmp.Or(denial.Policy, "the gateway"), denial.Input, denial.Reason)
	}
	switch {
	case p.ExitCode == nil:
		note("job %s is still running", p.ExecID)
		return timedOut
	case p.TimedOut:
		note("the command timed out")
	case p.Limit != "":
		note("the command was killed at the box's limit of %s", p.Limit)
	}
	if *p.ExitCode != 0 {
		return exitCode(*p.ExitCode)
	}
	return nil
}

func exitAsResult(r reply) error {
	var p client.Process
	encoded, err := json.Marshal(r)
	if err := cmp.Or(err, json.Unmarshal(encoded, &p)); err != nil {
		return err
	}
	return exitAs(p)
}
