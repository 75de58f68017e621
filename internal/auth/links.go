package auth

import (
	"slices"
	"sync"
	"time"

	"github.com/boxgate/boxgate/internal/ident"
)

const (
	// SignInPath is on the API's origin, the only one that a token is ever typed into.
	SignInPath = "/signin"
	// LinkLife is how long a sign-in link can be used.
	LinkLife = 10 * time.Minute
	// maxLinks is how many unused ones a token has. A further one ends the oldest.
	maxLinks = 10

	linkAudience = "sign-in link"
)

// links are the unused sign-in links. They are in memory only, so a restart ends them.
type links struct {
	mu     sync.Mutex // guards unused
	unused []link     // oldest first
}

// A link holds a pass, and so ends when that does: with time, or with its token.
type link struct{ key, tokenID, pass string }

// NewLink returns a key with which one browser can sign in as who.
func (t *Tokens) NewLink(who Identity) (key string) {
	t.links.mu.Lock()
	defer t.links.mu.Unlock()
	var own []link
	t.links.unused = slices.DeleteFunc(t.links.unused, func(l link) bool {
		_, good := t.Honour(l.pass, linkAudience)
		if good && l.tokenID == who.ID {
			own = append(own, l)
		}
		return !good
	})
	if len(own) == maxLinks {
		t.links.unused = slices.DeleteFunc(t.links.unused, func(l link) bool { return l == own[0] })
	}
	key = ident.Key()
	t.links.unused = append(t.links.unused, link{key, who.ID, t.Pass(who, linkAudience, LinkLife)})
	return key
}

// FollowLink returns who a link signs in as, if it is still good. With useUp it is good no longer.
func (t *Tokens) FollowLink(key string, useUp bool) (Identity, bool) {
	t.links.mu.Lock()
	defer t.links.mu.Unlock()
	i := slices.IndexFunc(t.links.unused, func(l link) bool { return ident.SameKey(l.key, key) })
	if i < 0 {
		return Identity{}, false
	}
	pass := t.links.unused[i].pass
	if useUp {
		t.links.unused = slices.Delete(t.links.unused, i, i+1)
	}
	return t.Honour(pass, linkAudience)
}
