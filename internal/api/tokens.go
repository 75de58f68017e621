package api

import (
	"context"
	"net/http"
	"time"

	"github.com/boxgate/boxgate/internal/auth"
)

// TokenRequest describes a new token.
type TokenRequest struct {
	Name string    `json:"name" minLength:"1" maxLength:"100" doc:"Who holds it; shown in a takeover, and given to policies"`
	Role auth.Role `json:"role" enum:"admin,agent,human"`
	Team string    `json:"team,omitempty" pattern:"^[a-z0-9][a-z0-9_-]{0,62}$" patternDescription:"up to 63 lower-case letters, digits, _ and -" doc:"Default: your own"`
}

// Token is what callers see of a token.
type Token struct {
	auth.Identity
	CreatedAt time.Time `json:"createdAt"`
	Secret    string    `json:"token,omitempty" doc:"Given once, when it is made"`
}

// TokenList is the tokens that an admin manages.
type TokenList struct {
	Tokens []Token `json:"tokens"`
}

type issueInput struct{ Body TokenRequest }

var issueToken = operation[issueInput, Token]{
	name: "createToken", summary: "Make a token",
	method: http.MethodPost, path: "/v1/tokens", status: http.StatusCreated,
	run: func(_ context.Context, c call, in *issueInput) (Token, error) {
		token, secret, err := c.Tokens.Issue(c.who, auth.Identity{Name: in.Body.Name, Role: in.Body.Role, Team: in.Body.Team})
		return Token{token.Identity, token.CreatedAt, secret}, err
	},
}

var listTokens = operation[struct{}, TokenList]{
	name: "listTokens", summary: "List tokens, without their secrets",
	method: http.MethodGet, path: "/v1/tokens",
	run: func(_ context.Context, c call, _ *struct{}) (TokenList, error) {
		list := TokenList{Tokens: []Token{}}
		for _, token := range c.Tokens.List(c.who) {
			list.Tokens = append(list.Tokens, Token{Identity: token.Identity, CreatedAt: token.CreatedAt})
		}
		return list, nil
	},
}

type revokeInput struct {
	ID string `path:"id"`
}

var revokeToken = operation[revokeInput, OK]{
	name: "revokeToken", summary: "Revoke a token",
	method: http.MethodDelete, path: "/v1/tokens/{id}",
	run: func(_ context.Context, c call, in *revokeInput) (OK, error) {
		return OK{true}, c.Tokens.Revoke(c.who, in.ID)
	},
}
