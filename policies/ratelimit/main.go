// Ratelimit bounds how often each box may do something. Each setting is an action,
// a count and a window, as in "processSpawn 600 1m".
package main

import (
	"errors"
	"strconv"
	"time"

	"github.com/boxgate/boxgate/policies/abi"
	"github.com/boxgate/boxgate/policies/sdk"
)

const statusTooManyRequests = 429

func init() { sdk.Register(newPolicy()) }

func newPolicy() sdk.Policy {
	judges := map[abi.Action]func(*sdk.Request) sdk.Verdict{}
	settings := map[string]func([]string) error{}
	for _, action := range abi.Actions {
		settings[string(action)] = func(values []string) error {
			l, err := parseLimit(values)
			judges[action] = l.judge
			return err
		}
	}
	return sdk.Policy{Settings: settings, Start: func(p *sdk.Policy) error {
		if len(judges) == 0 {
			return errors.New("it needs a limit, as in: processSpawn 600 1m")
		}
		p.ProcessSpawn, p.NetworkEgress, p.HTTPRequest = judges[abi.ProcessSpawn], judges[abi.NetworkEgress], judges[abi.HTTPRequest]
		p.PortExpose, p.FileTransfer = judges[abi.PortExpose], judges[abi.FileTransfer]
		return nil
	}}
}

type limit struct {
	count  int64
	window time.Duration
	text   string
}

func parseLimit(values []string) (limit, error) {
	if len(values) == 2 {
		count, countErr := strconv.ParseInt(values[0], 10, 64)
		window, windowErr := time.ParseDuration(values[1])
		if countErr == nil && windowErr == nil && count > 0 && window > 0 {
			return limit{count, window, values[0] + " in " + values[1]}, nil
		}
	}
	return limit{}, errors.New("give it once, with a count and a window above zero, as in: 600 1m")
}

func (l limit) judge(req *sdk.Request) sdk.Verdict {
	if req.Has(sdk.Rechecked | sdk.Builtin) { // a program counts once, when it starts
		return sdk.Allow()
	}
	key := string(req.Action) + " " + req.Box + " " + req.Client
	if sdk.Count(key, l.window) <= l.count {
		return sdk.Allow()
	}
	seconds := strconv.FormatInt(int64(max(1, (sdk.TTL(key)+time.Second-1)/time.Second)), 10)
	verdict := sdk.Deny("the limit for " + string(req.Action) + " is " + l.text + "; try again in " + seconds + " s")
	if req.Action == abi.HTTPRequest {
		return verdict.WithStatus(statusTooManyRequests).WithResponseHeader("Retry-After", seconds)
	}
	return verdict
}

func main() {}
