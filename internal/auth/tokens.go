package auth

import (
	"bytes"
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
	// SignOuts lists the sessions that were put, and have not yet reached their time.
	SignOuts() ([]string, error)
	PutSignOut(session string, until time.Time) error
}

type digest = [sha256.Size]byte

// Tokens issues, checks and revokes credentials.
type Tokens struct {
	store      Store
	signingKey []byte
	operator   atomic.Pointer[Token]
	byHash     sync.Map // digest to Token
	byID       sync.Map // id to Token
	signedOut  sync.Map // of sessionID
	links      links
}

// Load reads the tokens from store. signingKey is the secret behind passes.
func Load(store Store, signingKey string) (*Tokens, error) {
	stored, err := store.Tokens()
	signOuts, signOutsErr := store.SignOuts()
	if err := cmp.Or(err, signOutsErr); err != nil {
		return nil, fmt.Errorf("reading the tokens: %w", err)
	}
	t := &Tokens{store: store, signingKey: []byte(signingKey)}
	t.SetOperator(newSecret()) // nobody's, until the real one is set
	for _, token := range stored {
		t.index(token)
	}
	for _, id := range signOuts {
		t.rememberSignOut(sessionID(id))
	}
	return t, nil
}

func (t *Tokens) index(token Token) {
	t.byHash.Store(digest(token.Hash), token)
	t.byID.Store(token.ID, token)
}

func (t *Tokens) find(id string) (Token, bool) {
	if id == operator.ID {
		return *t.operator.Load(), true
	}
	found, _ := t.byID.Load(id)
	token, ok := found.(Token)
	return token, ok
}

func hash(secret string) []byte { return new(sha256.Sum256([]byte(secret)))[:] }

// SetOperator makes secret the gateway's own admin token, in place of any other.
func (t *Tokens) SetOperator(secret string) {
	t.operator.Store(&Token{Identity: operator, Hash: hash(secret)})
}

func (t *Tokens) holder(secret string) (Identity, bool) {
	hashed := hash(secret)
	if bytes.Equal(hashed, t.operator.Load().Hash) {
		return operator, true
	}
	found, _ := t.byHash.Load(digest(hashed))
	token, ok := found.(Token)
	return token.Identity, ok
}

// Authenticate returns who holds secret.
func (t *Tokens) Authenticate(secret string) (Identity, error) {
	const hint = "Send the header Authorization: Bearer <token>. The first token is in admin.token in the data directory."
	if secret == "" {
		return Identity{}, problem.Unauthenticated.New(hint, "the request has no token")
	}
	if who, ok := t.holder(secret); ok {
		return who, nil
	}
	return Identity{}, problem.Unauthenticated.New(hint, "the token is unknown, or was revoked")
}

// CheckNotRevoked returns the error for a caller whose token has ended since it was authenticated.
func (t *Tokens) CheckNotRevoked(who Identity) error {
	if _, ok := t.find(who.ID); !ok {
		return problem.Unauthenticated.New("Use another token.", "the token was revoked")
	}
	return nil
}

// Recognises reports whether secret is a token of this gateway's.
func (t *Tokens) Recognises(secret string) bool {
	_, ok := t.holder(secret)
	return ok
}

// Issue makes a token for holder, in the issuer's team unless holder names one.
// The secret cannot be had again.
func (t *Tokens) Issue(issuer, holder Identity) (token Token, secret string, err error) {
	holder.ID, holder.Team = ident.New(), cmp.Or(holder.Team, issuer.Team)
	if !issuer.manages(holder.Team) {
		return Token{}, "", problem.Forbidden.New("Use the gateway's own admin token.", "an admin of team %s cannot make tokens for team %s", issuer.Team, holder.Team)
	}
	secret = newSecret()
	token = Token{Identity: holder, Hash: hash(secret), CreatedAt: time.Now().UTC()}
	if err := t.store.PutToken(token); err != nil {
		return Token{}, "", err
	}
	t.index(token)
	return token, secret, nil
}

func newSecret() string { return secretPrefix + ident.Key() }

// List returns the tokens that who manages, oldest first.
func (t *Tokens) List(who Identity) (tokens []Token) {
	for _, token := range t.byID.Range {
		if who.manages(token.(Token).Team) {
			tokens = append(tokens, token.(Token))
		}
	}
	slices.SortFunc(tokens, func(a, b Token) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return tokens
}

// Revoke ends a token at once.
func (t *Tokens) Revoke(who Identity, id string) error {
	token, ok := t.find(id)
	if !ok || token.Identity == operator || !who.manages(token.Team) {
		return problem.NotFound.New("GET /v1/tokens lists them.", "there is no token %.40q", id)
	}
	if err := t.store.DeleteToken(id); err != nil {
		return err
	}
	t.byHash.Delete(digest(token.Hash))
	t.byID.Delete(id)
	return nil
}
