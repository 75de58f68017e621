// Package ident makes the random names of things. They are lower-case base32,
// so that they fit in a host name.
package ident

import (
	"crypto/rand"
	"crypto/subtle"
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

// SameKey compares secrets in constant time.
func SameKey(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
