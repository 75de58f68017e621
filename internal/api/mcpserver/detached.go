package mcpserver

import (
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	maxDetached = 64 // for one token
	// resultLife is how long a result waits to be fetched.
	resultLife = 30 * time.Minute
)

var waitTool = &mcp.Tool{
	Name:        "sandbox_wait",
	Description: "Go on waiting for a call that answered with pending and a callId, such as one that a person must approve. It returns that call's own result.",
	Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
	InputSchema: &huma.Schema{Type: huma.TypeObject, Required: []string{"callId"}, Properties: map[string]*huma.Schema{"callId": {Type: huma.TypeString}}},
}

// pending is the answer to a call that has outlasted its client's patience.
type pending struct {
	Pending bool   `json:"pending"`
	CallID  string `json:"callId"`
	Hint    string `json:"hint"`
}

// detached is the jobs that have outlasted their calls.
type detached struct {
	mu   sync.Mutex // guards jobs, and each one's id
	jobs map[string]*job
}

func (d *detached) keep(j *job) (pending, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if j.id == "" {
		owned := 0
		for _, other := range d.jobs {
			if other.owner == j.owner {
				owned++
			}
		}
		if owned >= maxDetached {
			j.cancel()
			return pending{}, problem.BoxBusy.New("It may have taken effect. Fetch the earlier ones with sandbox_wait.", "%d calls are pending already", maxDetached)
		}
		j.id = ident.New()
		d.jobs[j.id] = j
		go func() {
			<-j.done
			time.AfterFunc(resultLife, func() { d.forget(j) })
		}()
	}
	return pending{true, j.id, "It is still in progress, or waits for a person's approval (sandbox_status lists those). " +
		"Do not call it again: call sandbox_wait with this callId."}, nil
}

func (d *detached) forget(j *job) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.jobs, j.id)
}

func (d *detached) find(r *request, args api.Args) (*job, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	id, _ := args["callId"].(string)
	if j := d.jobs[id]; j != nil && j.owner == r.who.ID {
		return j, nil
	}
	return nil, problem.NotFound.New("It may have taken effect: look before you call it again.",
		"callId: no call %.40q is pending; its result was fetched, or the gateway has restarted", id)
}
