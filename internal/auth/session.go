package auth

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	sessionLife = 24 * time.Hour
	cookieName  = "boxgate-pass"
)

// A Session is one browser's sign-in. Each host that it reaches has a cookie of its own for it, and they end together.
type Session struct {
	Identity
	id sessionID
}

// A sessionID is when the session ends, in Unix nanoseconds.
type sessionID string

func (id sessionID) ends() time.Time {
	nanoseconds, _ := strconv.ParseInt(string(id), 10, 64) // nonsense has ended long ago
	return time.Unix(0, nanoseconds)
}

// NewSession begins a session for one who has just shown a token.
func NewSession(who Identity) Session {
	return Session{who, sessionID(strconv.FormatInt(time.Now().Add(sessionLife).UnixNano(), 10))}
}

// Vouch is [Tokens.Pass] for a session.
func (t *Tokens) Vouch(s Session, audience string, life time.Duration) string {
	return string(s.id) + "." + t.Pass(s.Identity, string(s.id)+" "+audience, life)
}

// Vouched returns the session behind what [Tokens.Vouch] gave, if both are still good.
func (t *Tokens) Vouched(proof, audience string) (Session, bool) {
	id, pass, _ := strings.Cut(proof, ".")
	who, good := t.Honour(pass, id+" "+audience)
	s := Session{who, sessionID(id)}
	if _, out := t.signedOut.Load(s.id); out || !good || time.Now().After(s.id.ends()) {
		return Session{}, false
	}
	return s, true
}

// SignIn gives the browser the session at one origin.
func (t *Tokens) SignIn(w http.ResponseWriter, s Session, origin string) {
	setCookie(w, origin, t.Vouch(s, origin, sessionLife), int(sessionLife.Seconds()))
}

// SignedIn returns the session at origin that the request carries.
func (t *Tokens) SignedIn(r *http.Request, origin string) (Session, bool) {
	for _, cookie := range r.CookiesNamed(CookieName(strings.HasPrefix(origin, "https:"))) {
		if s, ok := t.Vouched(cookie.Value, origin); ok {
			return s, true
		}
	}
	return Session{}, false
}

// SignOut ends a session at every origin. It is remembered, since only the cookie of this one can be taken back.
func (t *Tokens) SignOut(w http.ResponseWriter, s Session, origin string) error {
	if err := t.store.PutSignOut(string(s.id), s.id.ends()); err != nil {
		return err
	}
	t.rememberSignOut(s.id)
	setCookie(w, origin, "", -1)
	return nil
}

func (t *Tokens) rememberSignOut(id sessionID) {
	t.signedOut.Store(id, nil)
	time.AfterFunc(time.Until(id.ends()), func() { t.signedOut.Delete(id) })
}

// CookieName returns the name of the cookie that holds a session. Over TLS its
// prefix keeps a neighbouring host from setting it.
func CookieName(secure bool) string {
	if secure {
		return "__Host-" + cookieName
	}
	return cookieName
}

func setCookie(w http.ResponseWriter, origin, proof string, maxAge int) {
	secure := strings.HasPrefix(origin, "https:")
	http.SetCookie(w, &http.Cookie{
		Name: CookieName(secure), Value: proof, Path: "/", MaxAge: maxAge,
		Secure: secure, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}
