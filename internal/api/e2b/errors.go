package e2b

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/boxgate/boxgate/internal/problem"
)

func unsupported(format string, args ...any) error {
	return problem.Invalid.New("docs/e2b.md lists what boxgate supports.", format+" is not supported", args...)
}

// Codes that only this face has, since the SDK acts on them.
const (
	alreadyExists problem.Code = "already_exists"
	timedOut      problem.Code = "timed_out"
)

// rpcCodes has Connect's name for a code. Any other is failed_precondition, which the SDK only shows.
var rpcCodes = map[problem.Code]string{
	problem.Invalid:         "invalid_argument",
	problem.RequestTooLarge: "invalid_argument",
	problem.Unauthenticated: "unauthenticated",
	problem.Forbidden:       "permission_denied",
	problem.PolicyDenied:    "permission_denied",
	problem.NotFound:        "not_found",
	problem.BoxStopped:      "unavailable",
	problem.Internal:        "internal",
	problem.BoxFailed:       "internal",
	alreadyExists:           "already_exists",
	timedOut:                "deadline_exceeded",
}

// withStatus gives an error another HTTP status than its code's.
func withStatus(status int, e *problem.Error) *problem.Error {
	changed := *e
	changed.Status = status
	return &changed
}

// wording has all of an error, since the SDK shows nothing but the message.
func wording(e *problem.Error) string {
	return fmt.Sprintf("%s (%d %s). %s", e.Message, e.GetStatus(), e.Code, e.Hint)
}

func rpcError(e *problem.Error) object {
	return object{"code": cmp.Or(rpcCodes[e.Code], "failed_precondition"), "message": wording(e)}
}

// refuse answers with an error, in the shape that the request's part of the SDK reads.
func (c *call) refuse(err error) {
	if c.who.ID != "" {
		c.discardBody()
	}
	e := problem.From(err, c.Log)
	if e.Code == problem.BoxFailed { // the SDK repeats a call after a 502, and this one may have run
		e = withStatus(http.StatusInternalServerError, e)
	}
	if c.r.Header.Get("Content-Type") == streamType {
		withStatus(http.StatusOK, e).Write(c.w, c.r, streamType, envelope(endOfStream, object{"error": rpcError(e)}))
		return
	}
	shape := object{"code": e.GetStatus(), "message": wording(e)}
	if path := c.r.URL.Path; strings.HasPrefix(path, prefix+"/process.") || strings.HasPrefix(path, prefix+"/filesystem.") {
		shape = rpcError(e)
	}
	body, _ := json.Marshal(shape) // strings and numbers always encode
	e.Write(c.w, c.r, jsonType, body)
}
