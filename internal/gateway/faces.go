package gateway

import (
	"net/http"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/api/e2b"
	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/web"
	"github.com/boxgate/boxgate/internal/web/app"
)

// A Face picks one of a gateway's handlers.
type Face func(*Gateway) http.Handler

// FaceFor returns the face that a request to the API's origin is for, or nil. secretive says that the request must not be logged as it is.
func FaceFor(r *http.Request) (face Face, secretive bool) {
	switch path := r.URL.Path; {
	case path == auth.SignInPath:
		return func(g *Gateway) http.Handler { return g.signIn }, true
	case app.Serves(path):
		return func(g *Gateway) http.Handler { return g.app }, true
	case e2b.Serves(r):
		return func(g *Gateway) http.Handler { return g.e2b }, true
	case api.Serves(path):
		return func(g *Gateway) http.Handler { return g.rest }, path == api.LinkPath || e2b.HoldsSecrets(r)
	}
	return nil, e2b.HoldsSecrets(r)
}

// ServeUnclaimed answers a request to the API's origin that nothing else has.
func ServeUnclaimed(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/" && r.Method == http.MethodGet {
		http.Redirect(w, r, web.AppPath, http.StatusFound)
	} else {
		api.NoRoute(r).WriteJSON(w, r)
	}
}
