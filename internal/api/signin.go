package api

import (
	"context"
	"net/http"
	"time"

	"github.com/boxgate/boxgate/internal/auth"
)

// A SignInLink signs one browser in as the token that made it.
type SignInLink struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expiresAt" doc:"It ends sooner when it is used, or the gateway restarts"`
	Loopback  bool      `json:"loopback" doc:"It opens on the gateway's own machine only"`
}

var createSignInLink = operation[struct{}, SignInLink]{
	name: "createSignInLink", summary: "Make a link that signs one browser in to the app, as the caller",
	method: http.MethodPost, path: "/v1/signin-links", status: http.StatusCreated,
	roles: everyone,
	run: func(_ context.Context, c call, _ *struct{}) (SignInLink, error) {
		url := c.Settings().Origin + auth.SignInPath + "?link=" + c.Tokens.NewLink(c.who)
		return SignInLink{url, time.Now().Add(auth.LinkLife).UTC().Truncate(time.Second), OnLoopback(url)}, nil
	},
}
