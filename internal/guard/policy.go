package guard

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/boxgate/boxgate/policies/abi"
	"github.com/boxgate/boxgate/policies/rule"
)

// A Policy judges the actions that it subscribes to.
type Policy interface {
	Name() string
	Subscribes(abi.Action) bool
	// Judge must not keep or change req. The text of its error is shown to the
	// caller after the policy's name, as in "ran out of fuel".
	Judge(ctx context.Context, req *abi.Request) (abi.Verdict, error)
}

// Config is the operator's policies and rules.
type Config struct {
	Policies []Installed
	// Egress is the enforced rules for destinations, which alone can open a private address.
	Egress rule.List
	// AuditEgress is those in audit mode.
	AuditEgress rule.List
}

// Installed is a policy, and how it is used.
type Installed struct {
	Policy
	// Audit says that its verdicts are recorded and not enforced.
	Audit bool
}

// A PolicyStatus is what callers see of a policy.
type PolicyStatus struct {
	Name     string       `json:"name"`
	Mode     string       `json:"mode" enum:"enforce,audit"`
	Actions  []abi.Action `json:"actions"`
	SHA256   string       `json:"sha256,omitempty" doc:"Of the module in force"`
	LoadedAt time.Time    `json:"loadedAt,omitzero"`
	Error    string       `json:"error,omitempty" doc:"Why the file now on disk is not the one in force"`
}

const auditMode = "audit"

// Status describes the policy.
func (p Installed) Status() PolicyStatus {
	status := PolicyStatus{Name: p.Name(), Mode: "enforce"}
	if p.Audit {
		status.Mode = auditMode
	}
	status.Actions = slices.DeleteFunc(slices.Clone(abi.Actions), func(action abi.Action) bool { return !p.Subscribes(action) })
	if file, ok := p.Policy.(interface {
		Status() (string, time.Time, error)
	}); ok {
		var failure error
		if status.SHA256, status.LoadedAt, failure = file.Status(); failure != nil {
			status.Error = failure.Error()
		}
	}
	return status
}

// rule asks the policy. One that fails, or whose verdict makes no sense, denies.
func (p Installed) rule(ctx context.Context, req *abi.Request) Ruling {
	verdict, err := p.Judge(ctx, req)
	if err == nil {
		err = checkVerdict(&verdict)
	}
	if err != nil {
		return p.failure(err)
	}
	return Ruling{Verdict: verdict, Policy: p.Name(), Audit: p.Audit}
}

func (p Installed) failure(cause error) Ruling {
	return Ruling{Verdict: abi.Verdict{Decision: abi.Deny, Reason: cause.Error()}, Policy: p.Name(), Audit: p.Audit, Failed: true}
}

// reservedHeaders say where a message goes and where it ends.
var reservedHeaders = []string{"Host", "Connection", "Content-Length", "Transfer-Encoding", "Trailer", "Te", "Upgrade", "Expect",
	"X-Forwarded-Host", "X-Forwarded-Proto", "X-Forwarded-For"}

func checkVerdict(v *abi.Verdict) error {
	if v.Decision < abi.Allow || v.Decision > abi.Deny {
		return errors.New("gave no decision")
	}
	if v.Status != 0 && (v.Status < http.StatusMultipleChoices || v.Status > 599) {
		return fmt.Errorf("chose the status %d, and a refusal's is from 300 to 599", v.Status)
	}
	for i := range v.Headers {
		h := &v.Headers[i]
		h.Name = http.CanonicalHeaderKey(h.Name)
		if !httpguts.ValidHeaderFieldName(h.Name) || !httpguts.ValidHeaderFieldValue(h.Value) || slices.Contains(reservedHeaders, h.Name) {
			return fmt.Errorf("set the header %.100q, which is malformed or is the gateway's own", h.Name)
		}
	}
	return nil
}
