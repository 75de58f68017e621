package web

import (
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	// SignInPath is on the API's origin, the only one that a token is ever typed into.
	SignInPath = "/signin"
	// TicketPath is on a private service's host, and turns a ticket into a cookie there.
	TicketPath = "/.boxgate/signin"

	maxSignInBody = 16 << 10
)

// SignIn lets a browser into private services. The person signs in once at the
// API's origin, and a short-lived ticket carries that to each service's host.
type SignIn struct {
	tokens    *auth.Tokens
	fleet     *box.Fleet
	apiOrigin atomic.Pointer[string]
}

// NewSignIn returns a SignIn that must be told the API's origin before it serves.
func NewSignIn(tokens *auth.Tokens, fleet *box.Fleet) *SignIn {
	return &SignIn{tokens: tokens, fleet: fleet}
}

// SetAPIOrigin says where browsers reach [SignInPath].
func (s *SignIn) SetAPIOrigin(origin string) { s.apiOrigin.Store(&origin) }

// Ask refuses a request to a private route, and shows a browser the way in.
func (s *SignIn) Ask(w http.ResponseWriter, r *http.Request, route *box.Route, refusal *problem.Error) {
	// The route goes by its name: its key must stay out of the API's access log.
	query := url.Values{"box": {route.Box.ID()}, "to": {route.Name}, "path": {r.URL.RequestURI()}}
	writeNotice(w, r, refusal, notice{
		Title: "Private preview", Hint: "It is open to the team that owns it.",
		SignInURL: *s.apiOrigin.Load() + SignInPath + "?" + query.Encode(), Framed: route.Kind == box.FrameRoute,
	})
}

// ServeHTTP serves [SignInPath].
func (s *SignIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	keepPrivate(w.Header())
	origin := *s.apiOrigin.Load()
	who, known := s.tokens.SignedIn(r, origin)
	if r.Method == http.MethodPost {
		r.Body = http.MaxBytesReader(w, r.Body, maxSignInBody)
		var err error
		if who, err = s.tokens.Authenticate(strings.TrimSpace(r.PostFormValue("token"))); err != nil {
			showSignIn(w, http.StatusUnauthorized, "That token is unknown, or was revoked.")
			return
		}
		if new(http.CrossOriginProtection).Check(r) != nil {
			showSignIn(w, http.StatusForbidden, "Another site sent that token. Enter your own.")
			return
		}
		s.tokens.SignIn(w, who, origin)
	} else if !known {
		showSignIn(w, http.StatusOK, "")
		return
	}

	query := r.URL.Query()
	var route *box.Route
	if b, err := s.fleet.Find(who.Team, query.Get("box")); err == nil {
		route = b.RouteNamed(query.Get("to"))
	}
	if route == nil || route.Access != box.Private {
		showSignIn(w, http.StatusNotFound, "You are signed in to team "+who.Team+", which has no such private preview.")
		return
	}
	target := s.fleet.Settings().Domain.Origin(route.Label)
	onward := url.Values{"ticket": {s.tokens.Pass(who, target+TicketPath, auth.TicketLife)}, "path": {query.Get("path")}}
	http.Redirect(w, r, target+TicketPath+"?"+onward.Encode(), http.StatusSeeOther)
}

func showSignIn(w http.ResponseWriter, status int, complaint string) {
	w.Header().Set("Content-Type", htmlType)
	w.Header().Set("Content-Security-Policy", basePolicy+"; frame-ancestors 'none'")
	w.Header().Set("Referrer-Policy", "same-origin") // or the form would come with a null Origin
	w.WriteHeader(status)
	render(w, "signin.html", complaint)
}

// Redeem serves [TicketPath] at origin.
func (s *SignIn) Redeem(w http.ResponseWriter, r *http.Request, origin string) {
	query := r.URL.Query()
	if who, ok := s.tokens.Honour(query.Get("ticket"), origin+TicketPath); ok {
		s.tokens.SignIn(w, who, origin)
	}
	// Without a good ticket, the page that this leads to offers to sign in again.
	keepPrivate(w.Header())
	w.Header().Set("Location", origin+"/"+strings.TrimPrefix(query.Get("path"), "/"))
	w.WriteHeader(http.StatusSeeOther)
}
