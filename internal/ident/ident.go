// Package ident makes the random names of things. They are lower-case base32,
// so that they fit in a host name.
package ident

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base32"
	"strings"
)

// The lengths of what this package makes.
const (
	Length    = 12
	KeyLength = 26
)

// New returns an id: unique, and not a secret.
func New() string { return Key()[:Length] }

// Key returns a secret of 130 bits.
func Key() string { return strings.ToLower(rand.Text()[:KeyLength]) }

// Derive returns a key that only someone who knows secret can work out.
func Derive(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:KeyLength])
}

// SameKey compares secrets in constant time.
func SameKey(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
