package e2b

import (
	"cmp"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	template = "base"
	// envdVersion decides what the SDK sends. It is high enough that every refusal is ours, with its reason.
	envdVersion = "0.6.4"
	// usualTimeout is E2B's own, in seconds.
	usualTimeout = 300

	running = "running"
	paused  = "paused"
)

// A sandbox is a box as the SDK sees it.
type sandbox struct {
	SandboxID       string            `json:"sandboxID"`
	TemplateID      string            `json:"templateID"`
	Domain          string            `json:"domain"`
	EnvdVersion     string            `json:"envdVersion"`
	EnvdAccessToken string            `json:"envdAccessToken,omitempty"`
	Metadata        map[string]string `json:"metadata"`
	State           string            `json:"state"`
	StartedAt       time.Time         `json:"startedAt"`
	EndAt           *time.Time        `json:"endAt"`
	CPUCount        int               `json:"cpuCount"`
	MemoryMB        int64             `json:"memoryMB"`
}

// stateOf tells a pause, which removes the deadline, from the freeze of an idle box, which the SDK need not know of.
func stateOf(b api.Box) string {
	if b.State == box.Frozen && b.Deadline == nil {
		return paused
	}
	return running
}

func describe(b api.Box) sandbox {
	_, domain, _ := strings.Cut(b.SceneURL, ".")
	return sandbox{
		SandboxID: b.E2BID, TemplateID: template, Domain: domain, EnvdVersion: envdVersion, Metadata: b.Labels, State: stateOf(b),
		StartedAt: b.CreatedAt, EndAt: b.StopsAt, CPUCount: int(math.Ceil(b.Limits.CPUs)), MemoryMB: b.Limits.MemoryBytes >> 20,
	}
}

// admit replies with a sandbox, and the caller's pass to it.
func (c *call) admit(status int, b api.Box) error {
	s := describe(b)
	s.EnvdAccessToken = c.Tokens.Pass(c.who, audience(b.E2BID), passLife)
	return c.reply(status, s)
}

func (c *call) done(err error) error {
	if err == nil {
		c.w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// onSandbox is for a call about the sandbox in its path. One that has stopped is not found.
func onSandbox(h func(*call, api.Box) error) handler {
	return withKey(func(c *call) error {
		sandboxID := c.r.PathValue("sandbox")
		c.boxID = cmp.Or(boxOf(sandboxID), sandboxID)
		b, err := do[api.Box](c, "getBox", nil)
		if err != nil && !problem.Is(err, problem.NotFound) {
			return err
		}
		if !ident.SameKey(b.E2BID, sandboxID) || b.State == box.Stopped {
			return problem.NotFound.New("Sandbox.list gives those that run or are paused.", "there is no such sandbox")
		}
		return h(c, b)
	})
}

func create(c *call) error {
	var req struct {
		TemplateID string
		Metadata   map[string]string
		EnvVars    map[string]string
		Timeout    *int
		Internet   *bool `json:"allow_internet_access"`
		AutoPause  bool
	}
	switch err := c.read(&req); {
	case err != nil:
		return err
	case req.TemplateID != template && req.TemplateID != "":
		return problem.Invalid.New("Leave it out: every box has the tools that the operator has mounted.", "the template %.100q is not supported", req.TemplateID)
	case req.Internet != nil && !*req.Internet:
		return problem.Invalid.New("The operator's egress rules decide what a box can reach.", "allowInternetAccess: false is not supported")
	case req.AutoPause:
		return unsupported("lifecycle.onTimeout: pause")
	}
	if c.served() {
		return c.admitToSole(len(req.EnvVars)+len(req.Metadata) > 0)
	}
	args, err := exposure(req.Metadata, c.Settings().E2BPorts)
	if err != nil {
		return err
	}
	args["e2b"], args["deadlineSec"], args["env"] = true, *cmp.Or(req.Timeout, new(usualTimeout)), withHome(req.EnvVars)
	if req.Metadata != nil {
		args["labels"] = req.Metadata
	}
	b, err := do[api.Box](c, "createBox", args)
	if err != nil {
		return err
	}
	return c.admit(http.StatusCreated, b)
}

func connect(c *call, b api.Box) error {
	var req struct{ Timeout *int }
	if err := c.read(&req); err != nil {
		return err
	}
	// It never shortens a sandbox's life. A caller who may only look need not lengthen it, unless it asks to.
	if seconds := *cmp.Or(req.Timeout, new(usualTimeout)); b.Deadline == nil || time.Until(*b.Deadline).Seconds() < float64(seconds) {
		err := c.setDeadline(seconds)
		if mayOnlyLook := problem.Is(err, problem.Forbidden) || problem.Is(err, problem.BoxTakenOver); err != nil && (req.Timeout != nil || !mayOnlyLook) {
			return err
		}
	}
	b, err := do[api.Box](c, "wakeBox", nil)
	if err != nil {
		return err
	}
	return c.admit(http.StatusOK, b)
}

// setDeadline takes seconds, or nil for none.
func (c *call) setDeadline(seconds any) error {
	if c.served() {
		return nil
	}
	_, err := do[api.Box](c, "setDeadline", api.Args{"deadlineSec": seconds})
	return err
}

func setTimeout(c *call, _ api.Box) error {
	var req struct{ Timeout *int }
	if err := c.read(&req); err != nil {
		return err
	}
	if req.Timeout == nil {
		return problem.Invalid.New("Give a number of milliseconds.", "timeout: it is missing")
	}
	return c.done(c.setDeadline(*req.Timeout))
}

func getInfo(c *call, b api.Box) error { return c.reply(http.StatusOK, describe(b)) }

func kill(c *call, _ api.Box) error {
	if c.served() {
		return c.done(nil)
	}
	_, err := do[api.Box](c, "stopBox", nil)
	return c.done(err)
}

func pause(c *call, b api.Box) error {
	var req struct{ Memory *bool }
	if err := c.read(&req); err != nil {
		return err
	}
	if c.served() {
		return unsupported("under boxgate serve, pause")
	}
	if req.Memory != nil && !*req.Memory {
		return unsupported("keepMemory: false")
	}
	_, err := do[api.Box](c, "freezeBox", nil)
	if problem.Is(err, problem.BoxBusy) && c.dismissFollowers() {
		_, err = do[api.Box](c, "freezeBox", nil)
	}
	switch {
	case problem.Is(err, problem.BoxBusy): // the SDK takes 409 to mean that it is paused
		return withStatus(http.StatusPreconditionFailed, problem.From(err, c.Log))
	case err != nil:
		return err
	case stateOf(b) == paused:
		return problem.Conflict.New("Sandbox.connect resumes it.", "the sandbox is paused already")
	}
	return c.done(c.setDeadline(nil))
}

// health is for isRunning, which takes 502 for no.
func health(c *call) error {
	b, err := do[api.Box](c, "getBox", nil)
	if problem.Is(err, problem.NotFound) || err == nil && (b.State == box.Stopped || stateOf(b) == paused) {
		return withStatus(http.StatusBadGateway, problem.Asleep.New("Sandbox.connect resumes one that is paused.", "the sandbox is not running"))
	}
	return c.done(err)
}
