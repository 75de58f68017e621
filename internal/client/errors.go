package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/boxgate/boxgate/internal/files"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	// patience is how long a gateway may stay away in the middle of a stream or a transfer.
	patience   = 2 * time.Minute
	retryPause = 200 * time.Millisecond

	maxRefusal = 1 << 20
	capHint    = "The operator can allow larger files with chunked_transfers. Or split the file, or leave it out with .gitignore."
)

func (c Client) errNoReply(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return problem.Unavailable.New("Nothing ran. Start the gateway or check its URL, and try again.", "no gateway answers at %s: %v", c.Endpoint, err)
	}
	return ErrBrokenOff(err)
}

// ErrBrokenOff is the error for a reply that has ended too soon, or never began.
func ErrBrokenOff(err error) error {
	if problem.Shown(err) {
		return err
	}
	return problem.NoAnswer.New("The call may have taken effect: look before you make it again.", "the connection to the gateway failed: %v", err)
}

func (c Client) errNoGateway(status int, answer string) error {
	e := problem.NoAnswer.New("Check the endpoint, and any proxy in front of the gateway.", "%s answered %s, and not as a gateway does", c.Endpoint, answer)
	e.Status = status
	return e
}

func (c Client) refusalIn(resp *http.Response) error {
	refusal := &problem.Error{Status: resp.StatusCode}
	if json.NewDecoder(io.LimitReader(resp.Body, maxRefusal)).Decode(refusal) != nil || refusal.Code == "" {
		return c.errNoGateway(resp.StatusCode, resp.Status)
	}
	return refusal
}

// Explain gives a status, a code and a hint also to an error that arose on this machine.
func Explain(err error) *problem.Error {
	if refusal, ok := errors.AsType[*problem.Error](err); ok {
		return refusal
	}
	code, hint := problem.Invalid, "Mend that, and try again."
	switch {
	case errors.Is(err, files.ErrTooLarge):
		code, hint = problem.TransferTooLarge, capHint
	case errors.Is(err, fs.ErrNotExist):
		code, hint = problem.NotFound, "Check the path."
	case errors.Is(err, fs.ErrExist):
		code = problem.Conflict
	}
	return code.New(hint, "%v", err)
}

// passing reports whether an error is of the kind that a restart of the gateway causes.
func passing(err error) bool {
	refusal, ok := errors.AsType[*problem.Error](err)
	return ok && refusal.GetStatus() >= http.StatusBadGateway
}

// An outage is a run of failed tries.
type outage struct{ since time.Time }

// outlast pauses, and reports whether another try is worth making.
func (o *outage) outlast(ctx context.Context) bool {
	if o.since.IsZero() {
		o.since = time.Now()
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(retryPause):
		return time.Since(o.since) < patience
	}
}
