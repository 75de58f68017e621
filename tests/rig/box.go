package rig

import (
	"net/url"
	"strconv"
	"time"
)

// Status is a box as the API describes it.
type Status struct {
	ID, Name, State, Reason, SceneURL, E2BID string
	Labels                                   map[string]string
	Takeover, SpawnCheck                     bool
	Services                                 []Service
	Ports                                    []int
	Review, TakeoverRequest                  *struct{ ID, What, URL, ShotURL string }
	LateReports                              []Receipt
	LastUsedAt                               time.Time
	StopsAt, RestorableUntil                 *time.Time
	Freeze                                   struct {
		At        *time.Time
		BlockedBy []string
	}
	Limits struct {
		MemoryBytes int64
		CPUs        float64
		Processes   int
	}
}

// Service is a service as the API describes it.
type Service struct {
	Name, URL, ExecID, Access string
	Port                      int
	Web                       bool
}

// Result is what a command did.
type Result struct {
	ExecID, Stdout, Stderr, Signal, Limit string
	ExitCode                              *int
	Truncated, TimedOut                   bool
	Denials                               []Denial
}

// Round is how far a review has got.
type Round struct {
	ReviewID, Outcome, ShareURL, ProductURL, ReportID, Hint string
	LateReports                                             []Receipt
	FromHuman                                               []struct{ Text, Via string }
}

// Receipt is how far a report has got.
type Receipt struct{ ReportID, ReviewID, State string }

// A Box is a box as it was when it was made, with a client to call it.
type Box struct {
	Status
	Client Client
}

// App declares a web service that runs the test app.
func App(name string, port int) JSON {
	return JSON{"name": name, "port": port, "web": true, "cmd": "exec app serve 127.0.0.1:" + strconv.Itoa(port)}
}

// NewBox starts a box.
func (c Client) NewBox(request JSON) Box {
	c.T.Helper()
	b := Box{Client: c}
	if request == nil {
		request = JSON{}
	}
	c.Call("POST", "/v1/boxes", request).Want(201).Into(&b.Status)
	return b
}

// NewAppBox starts a box whose scene is the test app, and waits until that answers.
func (c Client) NewAppBox(idleFreezeSec int) Box {
	c.T.Helper()
	b := c.NewBox(JSON{"idleFreezeSec": idleFreezeSec, "services": []JSON{App("app", 5173)}})
	c.Get(b.SceneURL).Want(200)
	return b
}

// With returns the box as another client sees it.
func (b Box) With(c Client) Box {
	b.Client = c
	return b
}

// Call makes a request under the box's path.
func (b Box) Call(method, path string, body any, header ...string) Reply {
	b.Client.T.Helper()
	return b.Client.Call(method, "/v1/boxes/"+b.ID+path, body, header...)
}

// Look returns the box's status now.
func (b Box) Look() (status Status) {
	b.Client.T.Helper()
	b.Call("GET", "", nil).Want(200).Into(&status)
	return status
}

// AwaitState waits until the box is in a state.
func (b Box) AwaitState(state string) {
	b.Client.T.Helper()
	Eventually(b.Client.T, "the box is "+state, func() bool { return b.Look().State == state })
}

// Freeze freezes the box.
func (b Box) Freeze() {
	b.Client.T.Helper()
	var status Status
	b.Call("POST", "/freeze", nil).Want(200).Into(&status)
	Equal(b.Client.T, "state after a freeze", status.State, "frozen")
}

// Exec runs a command that must be accepted.
func (b Box) Exec(request JSON) (result Result) {
	b.Client.T.Helper()
	b.Call("POST", "/exec", request).Want(200).Into(&result)
	return result
}

// Await returns a command's result once it has ended.
func (b Box) Await(execID string) (result Result) {
	b.Client.T.Helper()
	Eventually(b.Client.T, "the command has ended", func() bool {
		b.Call("GET", "/exec/"+execID, nil).Want(200).Into(&result)
		return result.ExitCode != nil
	})
	return result
}

// Sh runs a script that must succeed, and returns its output.
func (b Box) Sh(script string) string {
	b.Client.T.Helper()
	result := b.Exec(JSON{"cmd": script})
	if *result.ExitCode != 0 {
		b.Client.T.Fatalf("%s: exit code %d\n%s%s", script, *result.ExitCode, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// Succeeds reports whether a script ends with code 0.
func (b Box) Succeeds(script string) bool {
	b.Client.T.Helper()
	return *b.Exec(JSON{"cmd": script}).ExitCode == 0
}

// Post makes a request under the box's path that must succeed, and returns the reply's object.
func (b Box) Post(path string, request JSON) (result JSON) {
	b.Client.T.Helper()
	b.Call("POST", path, request).Want(200).Into(&result)
	return result
}

// Declare makes or changes a service.
func (b Box) Declare(request JSON) (service Service) {
	b.Client.T.Helper()
	b.Call("POST", "/services", request).Want(200).Into(&service)
	return service
}

// OpenReview hands over the page on a port, and does not wait.
func (b Box) OpenReview(what string, port int) (round Round) {
	b.Client.T.Helper()
	b.Call("POST", "/review", JSON{"what": what, "open": "web", "port": port, "waitSec": 0}).Want(200).Into(&round)
	return round
}

// Resume waits for a review again.
func (b Box) Resume(reviewID string, waitSec int) (round Round) {
	b.Client.T.Helper()
	b.Call("POST", "/review", JSON{"reviewId": reviewID, "waitSec": waitSec}).Want(200).Into(&round)
	return round
}

// Upload writes a file.
func (b Box) Upload(path string, content any, header ...string) Reply {
	b.Client.T.Helper()
	return b.Call("PUT", "/files?path="+url.QueryEscape(path), content, header...)
}

// Download reads a file.
func (b Box) Download(path string) Reply {
	b.Client.T.Helper()
	return b.Call("GET", "/files?path="+url.QueryEscape(path), nil)
}
