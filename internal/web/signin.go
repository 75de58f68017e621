package web

import (
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync/atomic"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	// AppPath is the signed-in app, on the API's origin.
	AppPath = "/app/"
	// TicketPath is on a private service's host, and turns a ticket into a cookie there.
	TicketPath = "/.boxgate/signin"

	maxSignInBody = 16 << 10
)

// SignIn lets a browser into the app and private services. The person signs in once at the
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

// SetAPIOrigin says where browsers reach [auth.SignInPath].
func (s *SignIn) SetAPIOrigin(origin string) { s.apiOrigin.Store(&origin) }

// Ask refuses a request to a private route, and shows a browser the way in.
func (s *SignIn) Ask(w http.ResponseWriter, r *http.Request, route *box.Route, refusal *problem.Error) {
	// The route goes by its name: its key must stay out of the API's access log.
	query := url.Values{"box": {route.Box.ID()}, "to": {route.Name}, "path": {r.URL.RequestURI()}}
	writeNotice(w, r, refusal, notice{
		Title: "Private preview", Hint: "It is open to the team that owns it.",
		SignInURL: *s.apiOrigin.Load() + auth.SignInPath + "?" + query.Encode(), Framed: route.Kind == box.FrameRoute,
	})
}

// A signInPage asks for a token, or for a press that uses a link up.
type signInPage struct {
	Complaint string
	LinkFor   *auth.Identity
}

// ServeHTTP serves [auth.SignInPath]. Its query has the key of a one-time link, or says where to go afterwards.
func (s *SignIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	keepPrivate(w.Header())
	origin, query := *s.apiOrigin.Load(), r.URL.Query()
	session, known := s.tokens.SignedIn(r, origin)
	switch {
	case r.Method == http.MethodPost:
		who, refusal := s.authenticate(w, r)
		if refusal != nil {
			showSignIn(w, refusal.GetStatus(), signInPage{Complaint: sentence(refusal.Message) + " " + refusal.Hint})
			return
		}
		session = auth.NewSession(who)
		s.tokens.SignIn(w, session, origin)
	case query.Has("link"): // only shown, since a chat app fetches it for its preview
		if holder, good := s.tokens.FollowLink(query.Get("link"), false); good {
			showSignIn(w, http.StatusOK, signInPage{LinkFor: &holder})
		} else {
			showSignIn(w, http.StatusNotFound, signInPage{Complaint: sentence(errSpentLink.Message) + " " + errSpentLink.Hint})
		}
		return
	case !known:
		showSignIn(w, http.StatusOK, signInPage{})
		return
	}
	if query.Has("to") {
		s.leadToService(w, r, session)
		return
	}
	next := AppPath
	if u, err := url.Parse(query.Get("next")); err == nil && strings.HasPrefix(path.Clean(u.Path)+"/", AppPath) && !strings.Contains(u.Path, "..") {
		next = (&url.URL{Path: u.Path, RawQuery: u.RawQuery}).RequestURI()
	}
	w.Header().Set("Location", next)
	w.WriteHeader(http.StatusSeeOther)
}

var errSpentLink = problem.NotFound.New("Ask for a new one, or enter a token.", "this link was used, or has expired")

func (s *SignIn) authenticate(w http.ResponseWriter, r *http.Request) (auth.Identity, *problem.Error) {
	if new(http.CrossOriginProtection).Check(r) != nil {
		return auth.Identity{}, problem.Forbidden.New("Enter your own token.", "that did not come from this page")
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxSignInBody)
	token := strings.TrimSpace(r.PostFormValue("token"))
	if key := r.URL.Query().Get("link"); key != "" && token == "" {
		if who, good := s.tokens.FollowLink(key, true); good {
			return who, nil
		}
		return auth.Identity{}, errSpentLink
	}
	who, err := s.tokens.Authenticate(token)
	if err != nil {
		return who, problem.Unauthenticated.New("Check that all of it was copied.", "that token is unknown, or was revoked")
	}
	return who, nil
}

func (s *SignIn) leadToService(w http.ResponseWriter, r *http.Request, session auth.Session) {
	query := r.URL.Query()
	var route *box.Route
	if b, err := s.fleet.Find(session.Team, query.Get("box")); err == nil {
		route = b.RouteNamed(query.Get("to"))
	}
	if route == nil || route.Access != box.Private {
		showSignIn(w, http.StatusNotFound, signInPage{Complaint: "You are signed in to team " + session.Team + ", which has no such private preview."})
		return
	}
	target := s.fleet.Settings().Domain.Origin(route.Label)
	onward := url.Values{"ticket": {s.tokens.Vouch(session, target+TicketPath, auth.TicketLife)}, "path": {query.Get("path")}}
	http.Redirect(w, r, target+TicketPath+"?"+onward.Encode(), http.StatusSeeOther)
}

func showSignIn(w http.ResponseWriter, status int, page signInPage) {
	w.Header().Set("Content-Type", htmlType)
	w.Header().Set("Content-Security-Policy", basePolicy+"; frame-ancestors 'none'")
	w.Header().Set("Referrer-Policy", "same-origin") // or the form would come with a null Origin
	w.WriteHeader(status)
	render(w, "signin.html", page)
}

// Redeem serves [TicketPath] at origin.
func (s *SignIn) Redeem(w http.ResponseWriter, r *http.Request, origin string) {
	query := r.URL.Query()
	if session, ok := s.tokens.Vouched(query.Get("ticket"), origin+TicketPath); ok {
		s.tokens.SignIn(w, session, origin)
	}
	// Without a good ticket, the page that this leads to offers to sign in again.
	keepPrivate(w.Header())
	w.Header().Set("Location", origin+"/"+strings.TrimPrefix(query.Get("path"), "/"))
	w.WriteHeader(http.StatusSeeOther)
}
