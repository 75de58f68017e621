package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	// SessionLife is how long a sign-in lasts.
	SessionLife = 24 * time.Hour
	// TicketLife is how long a browser may take to carry a sign-in to another host.
	TicketLife = time.Minute

	cookieName = "boxgate-pass"
)

// Pass returns proof, good for one audience and a limited time, that the bearer
// has shown who's token. It ends with that token, and is of no use to the API.
func (t *Tokens) Pass(who Identity, audience string, life time.Duration) string {
	token, _ := t.find(who.ID)
	return t.sign(token, audience, strconv.FormatInt(time.Now().Add(life).Unix(), 10))
}

func (t *Tokens) sign(token Token, audience, expiry string) string {
	mac := hmac.New(sha256.New, t.signingKey)
	fmt.Fprintf(mac, "%q %x %s", audience, token.Hash, expiry)
	return token.ID + "." + expiry + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// Honour returns who a pass was given to, if it is good for audience now.
func (t *Tokens) Honour(pass, audience string) (Identity, bool) {
	id, rest, _ := strings.Cut(pass, ".")
	expiry, _, _ := strings.Cut(rest, ".")
	token, known := t.find(id)
	until, _ := strconv.ParseInt(expiry, 10, 64)
	if !known || time.Now().Unix() >= until || !hmac.Equal([]byte(pass), []byte(t.sign(token, audience, expiry))) {
		return Identity{}, false
	}
	return token.Identity, true
}

// CookieName returns the name of the cookie that holds a pass. Over TLS its
// prefix keeps a neighbouring host from setting it.
func CookieName(secure bool) string {
	if secure {
		return "__Host-" + cookieName
	}
	return cookieName
}

// SignIn gives the browser a session at one origin.
func (t *Tokens) SignIn(w http.ResponseWriter, who Identity, origin string) {
	setSession(w, origin, t.Pass(who, origin, SessionLife), int(SessionLife.Seconds()))
}

// SignOut takes the browser's session at one origin from it.
func SignOut(w http.ResponseWriter, origin string) { setSession(w, origin, "", -1) }

func setSession(w http.ResponseWriter, origin, pass string, maxAge int) {
	secure := strings.HasPrefix(origin, "https:")
	http.SetCookie(w, &http.Cookie{
		Name: CookieName(secure), Value: pass, Path: "/", MaxAge: maxAge,
		Secure: secure, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}

// SignedIn returns whose session at origin the request carries.
func (t *Tokens) SignedIn(r *http.Request, origin string) (Identity, bool) {
	for _, cookie := range r.CookiesNamed(CookieName(strings.HasPrefix(origin, "https:"))) {
		if who, ok := t.Honour(cookie.Value, origin); ok {
			return who, true
		}
	}
	return Identity{}, false
}
