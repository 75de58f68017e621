// Package auth says who a token belongs to, and what they may do.
package auth

import (
	"slices"
	"strings"

	"github.com/boxgate/boxgate/internal/problem"
)

// DefaultTeam is the team of the operator, and of whoever is given no other.
const DefaultTeam = "default"

// A Role is a kind of caller.
type Role string

// The roles.
const (
	Admin Role = "admin" // may do everything in a team
	Agent Role = "agent" // works in boxes
	Human Role = "human" // looks, reviews and takes over
)

// An Identity is the caller behind a token.
type Identity struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Role Role   `json:"role"`
	Team string `json:"team"`
}

// operator holds the gateway's own admin token, and alone manages the tokens of every team.
var operator = Identity{ID: "admin", Name: "admin", Role: Admin, Team: DefaultTeam}

// Require returns an error unless the caller is an admin or has one of the roles.
func (who Identity) Require(roles ...Role) error {
	if who.Role == Admin || slices.Contains(roles, who.Role) {
		return nil
	}
	var names []string
	for _, role := range slices.Concat(roles, []Role{Admin}) {
		names = append(names, string(role))
	}
	return problem.Forbidden.New("Use a token with the role "+strings.Join(names, " or ")+".", "the role %s may not do this", who.Role)
}

// IsOperator reports whether the caller has the gateway's own admin token.
func (who Identity) IsOperator() bool { return who == operator }

func (who Identity) manages(team string) bool {
	return who == operator || who.Role == Admin && who.Team == team
}

// Bearer returns the token in an Authorization header, or "".
func Bearer(header string) string {
	if scheme, token, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}
