package auth

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
)

// secretPrefix lets people and scanners recognise a token that has leaked.
const secretPrefix = "bgt_"

// A Token is what is stored of a credential. The secret is random, so a plain hash protects it.
type Token struct {
	Identity
	Hash      []byte    `json:"hash"`
	CreatedAt time.Time `json:"createdAt"`
}

// A Store keeps tokens. A write is on disk when it returns.
type Store interface {
	Tokens() ([]Token, error)
	PutToken(Token) error
	DeleteToken(id string) error
}

type digest = [sha256.Size]byte

// Tokens issues, checks and revokes credentials.
type Tokens struct {
	store    Store
	operator atomic.Pointer[digest]
	byHash   sync.Map // digest to Token
}

// Load reads the tokens from store.
func Load(store Store) (*Tokens, error) {
	stored, err := store.Tokens()
	if err != nil {
		return nil, fmt.Errorf("reading the tokens: %w", err)
	}
	t := &Tokens{store: store}
	t.operator.Store(new(digest))
	for _, token := range stored {
		t.byHash.Store(digest(token.Hash), token)
	}
	return t, nil
}

// SetOperator makes secret the gateway's own admin token, in place of any other.
func (t *Tokens) SetOperator(secret string) { t.operator.Store(new(sha256.Sum256([]byte(secret)))) }

// Authenticate returns who holds secret.
func (t *Tokens) Authenticate(secret string) (Identity, error) {
	const hint = "Send the header Authorization: Bearer <token>. The first token is in admin.token in the data directory."
	if secret == "" {
		return Identity{}, problem.Unauthenticated.New(hint, "the request has no token")
	}
	hash := sha256.Sum256([]byte(secret))
	if hash == *t.operator.Load() {
		return operator, nil
	}
	if token, ok := t.byHash.Load(hash); ok {
		return token.(Token).Identity, nil
	}
	return Identity{}, problem.Unauthenticated.New(hint, "the token is unknown, or was revoked")
}

// Issue makes a token for holder, in the issuer's team unless holder names one.
// The secret cannot be had again.
func (t *Tokens) Issue(issuer, holder Identity) (token Token, secret string, err error) {
	holder.ID, holder.Team = ident.New(), cmp.Or(holder.Team, issuer.Team)
	if !issuer.manages(holder.Team) {
		return Token{}, "", problem.Forbidden.New("Use the gateway's own admin token.", "an admin of team %s cannot make tokens for team %s", issuer.Team, holder.Team)
	}
	secret = newSecret()
	hash := sha256.Sum256([]byte(secret))
	token = Token{Identity: holder, Hash: hash[:], CreatedAt: time.Now().UTC()}
	if err := t.store.PutToken(token); err != nil {
		return Token{}, "", err
	}
	t.byHash.Store(hash, token)
	return token, secret, nil
}

func newSecret() string { return secretPrefix + ident.Key() }

// List returns the tokens that who manages, oldest first.
func (t *Tokens) List(who Identity) (tokens []Token) {
	for _, token := range t.byHash.Range {
		if who.manages(token.(Token).Team) {
			tokens = append(tokens, token.(Token))
		}
	}
	slices.SortFunc(tokens, func(a, b Token) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return tokens
}

// Revoke ends a token at once.
func (t *Tokens) Revoke(who Identity, id string) error {
	for _, token := range t.List(who) {
		if token.ID == id {
			if err := t.store.DeleteToken(id); err != nil {
				return err
			}
			t.byHash.Delete(digest(token.Hash))
			return nil
		}
	}
	return problem.NotFound.New("GET /v1/tokens lists them.", "there is no token %.40q", id)
}
