// Package edge serves box URLs: it finds a host's route, wakes the box, and
// proxies the request into it.
package edge

import (
	"cmp"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/guard"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/review"
	"github.com/boxgate/boxgate/internal/web"
	"github.com/boxgate/boxgate/policies/abi"
)

// Together, how long a person looks at nothing before a page says what is going on.
const (
	pageWakePatience = 100 * time.Millisecond
	pagePortPatience = 250 * time.Millisecond
)

// An Edge is the handler of every host under the box domain.
type Edge struct {
	fleet    *box.Fleet
	tokens   *auth.Tokens
	guard    *guard.Guard
	signIn   *web.SignIn
	share    http.Handler
	log      *slog.Logger
	monitors atomic.Pointer[Monitors]
	pools    sync.Map // *box.Route to *pool
}

// New returns the edge of a fleet that has not started. share serves the review pages.
func New(fleet *box.Fleet, tokens *auth.Tokens, g *guard.Guard, signIn *web.SignIn, share http.Handler, log *slog.Logger) *Edge {
	e := &Edge{fleet: fleet, tokens: tokens, guard: g, signIn: signIn, share: share, log: log}
	e.monitors.Store(&Monitors{})
	fleet.OnSleep = func(route *box.Route) {
		if p, ok := e.pools.Load(route); ok {
			p.(*pool).beforeFreeze()
		}
	}
	return e
}

// SetMonitors replaces the requests that the operator says are not use.
func (e *Edge) SetMonitors(monitors Monitors) {
	lowered := Monitors{Paths: monitors.Paths}
	for _, userAgent := range monitors.UserAgents {
		lowered.UserAgents = append(lowered.UserAgents, strings.ToLower(userAgent))
	}
	e.monitors.Store(&lowered)
}

// Client is what the server knows of a request's client, beyond the request.
type Client struct {
	// IP is the client's address, as far as the server trusts it.
	IP string
	// Direct, if set, writes the response's body straight to a plain connection.
	Direct io.ReaderFrom
}

// A visit is one request on its way into a box.
type visit struct {
	w      http.ResponseWriter
	r      *http.Request
	route  *box.Route
	domain box.Domain
	tokens *auth.Tokens
	Client
	who     auth.Identity // of a private service's visitor
	set     []abi.Header  // by the policies
	passive bool          // it neither wakes the box nor keeps it awake
	lease   box.Lease
}

// Serve answers a request, unless its host is outside the box domain.
func (e *Edge) Serve(w http.ResponseWriter, r *http.Request, client Client) (served bool) {
	domain := e.fleet.Settings().Domain
	label, ok := domain.Label(r.Host)
	if !ok {
		return false
	}
	var err error
	if label == review.PageLabel {
		e.share.ServeHTTP(w, r)
	} else if route := e.fleet.Route(label); route == nil {
		err = e.fleet.NoRoute(label)
	} else {
		err = e.proxy(visit{w: w, r: r, route: route, domain: domain, tokens: e.tokens, Client: client})
	}
	// Written here, since Caddy would log a returned error with the host, which holds the key.
	if err != nil && r.Context().Err() == nil {
		web.WriteProblem(w, r, problem.From(err, e.log))
	}
	return true
}

// Describe returns a request's host and path without their secrets, for a log.
// It reports false for a host outside the box domain.
func (e *Edge) Describe(r *http.Request) (host, path string, ok bool) {
	domain := e.fleet.Settings().Domain
	label, ok := domain.Label(r.Host)
	if label == review.PageLabel {
		id, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		return label + domain.Suffix, "/" + id, ok
	}
	name := "unknown"
	if route := e.fleet.Route(label); route != nil {
		name = route.Name
	}
	return name + domain.Suffix, r.URL.Path, ok // without the query, where apps put their own URLs
}

func (e *Edge) proxy(v visit) error {
	if v.route.Kind == box.FrameRoute && v.r.URL.Path == web.ScenePath {
		web.ServeScene(v.w, v.domain.Origin(review.PageLabel))
		return nil
	}
	if !e.admit(&v) {
		return nil
	}
	if err := v.check(); err != nil {
		return err
	}
	if err := e.judge(&v); err != nil {
		return err
	}
	if _, probing := v.r.Header[web.ProbeHeader]; probing {
		return v.answerProbe()
	}
	v.passive = e.monitors.Load().passive(v.r)
	if v.passive && v.route.Box.State() == box.Frozen && v.wantsStandIn() {
		v.standIn()
		return nil
	}
	if err := v.wake(); err != nil {
		return err
	}
	v.r = withKnownLength(v.r)
	x := newExchange(v)
	defer x.release()
	if err := x.send(e.poolOf(v.route)); err != nil {
		x.upload.closeIfPending()
		return e.explain(x, err)
	}
	if x.response.StatusCode == http.StatusSwitchingProtocols {
		return x.tunnel()
	}
	x.respond()
	return nil
}

func (v *visit) check() error {
	if err := cmp.Or(v.route.Box.CheckNotStopped(), problem.CheckNotEarly(v.r)); err != nil {
		return err
	}
	switch {
	case v.route.Port == 0:
		return problem.NotFound.New("It works as soon as the box has one.", "this box has no web service yet")
	case v.r.Method == http.MethodConnect:
		return problem.MethodNotAllowed.New("Open a WebSocket over HTTP/1.1.", "a box URL does not take CONNECT")
	}
	return nil
}

// wake takes the visit's lease. A person is not left looking at a blank page meanwhile.
func (v *visit) wake() (err error) {
	b := v.route.Box
	if v.passive {
		if b.State() != box.Ready {
			return box.ErrAsleep
		}
		return nil
	}
	if !b.Awake() && web.IsNavigation(v.r) {
		woken := make(chan error, 1)
		go func() { woken <- b.Wake() }()
		select {
		case err := <-woken:
			if err != nil {
				return err
			}
		case <-time.After(pageWakePatience):
			return errWaking
		}
	}
	v.lease, err = b.Use(box.ForTraffic)
	return err
}

var errWaking = &problem.Error{Code: problem.Waking, Message: "the box is waking up", Hint: "It takes a moment.", RetryAfter: time.Second}

// patience is how long to wait for the port to open.
func (v *visit) patience() time.Duration {
	switch {
	case v.passive:
		return 0
	case web.IsNavigation(v.r):
		return pagePortPatience
	}
	return v.route.Box.Patience(v.route.Port)
}

// answerProbe tells a waiting page whether to load again. The app hears no
// request, and the box is neither woken nor kept awake.
func (v *visit) answerProbe() error {
	switch v.route.Box.State() {
	case box.Ready:
		conn, err := v.route.Box.Dial(v.r.Context(), v.route.Port, time.Second)
		if err != nil {
			return err
		}
		conn.Close()
	case box.Starting, box.Frozen:
		return errWaking
	case box.Stopped, box.Failed: // loading again says so
	}
	v.w.WriteHeader(http.StatusNoContent)
	return nil
}

// explain words an exchange that got no response.
func (e *Edge) explain(x *exchange, err error) error {
	b := x.route.Box
	switch {
	case x.route.Life().Err() != nil:
		return problem.NoAnswer.New("Try again, with a new link if there is one.", "the link was changed, or the gateway stopped, during the request")
	case x.passive && b.State() == box.Frozen:
		return box.ErrAsleep
	case problem.Is(err, problem.NotListening) && web.IsNavigation(x.r) && b.Starting(x.route.Port):
		return errWaking
	case problem.Shown(err):
		return err
	case b.State() == box.Stopped:
		return b.CheckNotStopped()
	}
	e.log.Debug("an app gave no usable response", "box", b.ID(), "port", x.route.Port, "bytes", x.received)
	return problem.NoAnswer.New("Look at the server's output in the box.", "the server on port %d closed the connection, or did not answer in HTTP/1", x.route.Port)
}
