package client

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"time"
)

// longestWait is the most that a gateway lets one call wait for a person.
const longestWait = 30 * time.Minute

// AwaitPerson posts a request that resumes a review or a takeover request, until
// that has ended or the deadline has passed. It outlasts a restart of the gateway.
func (c Client) AwaitPerson(ctx context.Context, path string, fields map[string]any, deadline time.Time) (json.RawMessage, error) {
	body := maps.Clone(fields)
	for away := (outage{}); ; {
		began, wait := time.Now(), max(0, min(time.Until(deadline).Round(time.Second), longestWait))
		body["waitSec"] = wait.Seconds()
		reply, err := Call[json.RawMessage](ctx, c, Request{
			Method: http.MethodPost, Path: path, Body: body, Header: http.Header{"Boxgate-Wait-Sec": {fmt.Sprint(longestWait.Seconds())}},
		})
		var round struct{ Outcome string }
		if err == nil {
			err = json.Unmarshal(reply, &round)
		}
		if time.Since(began) > time.Second { // it was there, until it or a proxy cut the wait short
			away = outage{}
		}
		switch {
		case err != nil && !passing(err):
			return nil, err
		case err == nil && (wait == 0 || round.Outcome != "timed_out" && round.Outcome != "wait_cancelled"):
			return reply, nil
		case !away.outlast(ctx):
			return reply, err
		}
	}
}
