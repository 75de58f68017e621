package edge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/web"
)

// tokenHeader carries a token to a private service whose app needs Authorization for itself.
const tokenHeader = "Boxgate-Token"

// admit lets the box's own team through to a private service, and answers anyone else.
func (e *Edge) admit(v *visit) (admitted bool) {
	if v.route.Access != box.Private {
		return true
	}
	origin, team := v.domain.Origin(v.route.Label), v.route.Box.Team()
	if v.r.URL.Path == web.TicketPath {
		e.signIn.Redeem(v.w, v.r, origin)
		return false
	}
	who, err := e.tokens.Authenticate(cmp.Or(v.r.Header.Get(tokenHeader), auth.Bearer(v.r.Header.Get("Authorization"))))
	if err == nil && who.Team == team {
		v.who = who
		return true
	}
	if session, ok := e.tokens.SignedIn(v.r, origin); ok && session.Team == team && !v.fromForeignPage() {
		v.who = session.Identity
		return true
	}
	e.signIn.Ask(v.w, v.r, v.route, problem.Unauthenticated.New(
		"Send a token of the box's team, as Authorization: Bearer or as "+tokenHeader+".", "this service is private"))
	return false
}

// fromForeignPage reports whether another box or site is riding on the visitor's cookie.
// To a browser all boxes are one site, so SameSite does not keep them apart.
func (v *visit) fromForeignPage() bool {
	h := v.r.Header
	site := h.Get("Sec-Fetch-Site")
	if site == "same-origin" {
		return false
	}
	if origin := h.Get("Origin"); origin != "" {
		return v.localOrigin(origin) == ""
	}
	// Scripts, images and frames come with no Origin. Following a link is the visitor's own act.
	opened := h.Get("Sec-Fetch-Dest") == "document" || h.Get("Sec-Fetch-Dest") == "iframe" && v.route.Kind == box.FrameRoute
	return site != "" && site != "none" && !opened
}

// withoutCredentials returns a request field's value less what is the gateway's, and whether anything is left.
func (v *visit) withoutCredentials(name, value string) (string, bool) {
	switch name {
	case tokenHeader:
		return "", false
	case "Authorization":
		return value, !v.tokens.Recognises(auth.Bearer(value))
	case "Cookie":
		own := auth.CookieName(v.domain.Scheme == "https") + "="
		if strings.Contains(value, own) {
			others := slices.DeleteFunc(strings.Split(value, ";"), func(cookie string) bool {
				return strings.HasPrefix(strings.TrimSpace(cookie), own)
			})
			return strings.TrimSpace(strings.Join(others, ";")), len(others) > 0
		}
	}
	return value, true
}
