// Package secret keeps each team's secrets, sealed.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/boxgate/boxgate/internal/mask"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	maxValue     = 32 << 10
	maxInTeam    = 256
	maxTeamBytes = 512 << 10
)

var validName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// A Sealed is a secret as it is stored.
type Sealed struct {
	Name      string    `json:"name"`
	Value     []byte    `json:"value"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// A Store keeps secrets. A write is on disk when it returns.
type Store interface {
	Secrets() (byTeam map[string][]Sealed, err error)
	// PutSecrets replaces all of a team's.
	PutSecrets(team string, secrets []Sealed) error
}

// A Secret is what callers see of one.
type Secret struct {
	Name      string    `json:"name"`
	UpdatedAt time.Time `json:"updatedAt"`
	Masked    bool      `json:"masked" doc:"False for a value under 6 bytes, which is not hidden in output"`
}

// A Vault holds the secrets of every team.
type Vault struct {
	store    Store
	cipher   cipher.AEAD
	changing sync.Mutex // orders changes; held across the disk write
	teams    sync.Map   // name to *drawer
}

// A drawer is one team's secrets. It is replaced, never changed.
type drawer struct {
	values  map[string]string
	updated map[string]time.Time
	masks   *mask.Set // of earlier values too, which running commands still have
}

// Load opens the secrets in store with the key that they were sealed with.
func Load(store Store, key string) (*Vault, error) {
	byTeam, err := store.Secrets()
	if err != nil {
		return nil, fmt.Errorf("reading the secrets: %w", err)
	}
	block, _ := aes.NewCipher(new(sha256.Sum256([]byte(key)))[:]) // only another size fails
	v := &Vault{store: store}
	if v.cipher, err = cipher.NewGCMWithRandomNonce(block); err != nil {
		return nil, err
	}
	for team, secrets := range byTeam {
		d := v.drawer(team).copy()
		for _, s := range secrets {
			value, err := v.cipher.Open(nil, nil, s.Value, place(team, s.Name))
			if err != nil {
				return nil, fmt.Errorf("secret %s of team %s was sealed with another key", s.Name, team)
			}
			d.values[s.Name], d.updated[s.Name] = string(value), s.UpdatedAt
		}
		v.publish(team, d)
	}
	return v, nil
}

// place is sealed in with a value, so that it cannot be moved to another name.
func place(team, name string) []byte { return []byte(team + "/" + name) }

// Seal returns a value as it can be stored in a team's record with that id.
func (v *Vault) Seal(team, id, value string) []byte {
	return v.cipher.Seal(nil, nil, []byte(value), place(team, "/"+id))
}

// Unseal undoes Seal.
func (v *Vault) Unseal(team, id string, sealed []byte) (string, error) {
	value, err := v.cipher.Open(nil, nil, sealed, place(team, "/"+id))
	return string(value), err
}

var empty = &drawer{values: map[string]string{}, updated: map[string]time.Time{}}

func (v *Vault) drawer(team string) *drawer {
	if d, ok := v.teams.Load(team); ok {
		return d.(*drawer)
	}
	return empty
}

func (d *drawer) copy() *drawer {
	return &drawer{values: maps.Clone(d.values), updated: maps.Clone(d.updated), masks: d.masks}
}

func (v *Vault) publish(team string, d *drawer) {
	d.masks = d.masks.With(d.values)
	v.teams.Store(team, d)
}

func (v *Vault) change(team string, edit func(*drawer) error) error {
	v.changing.Lock()
	defer v.changing.Unlock()
	d := v.drawer(team).copy()
	if err := edit(d); err != nil {
		return err
	}
	var sealed []Sealed
	size := 0
	for name, value := range d.values {
		size += len(value)
		sealed = append(sealed, Sealed{name, v.cipher.Seal(nil, nil, []byte(value), place(team, name)), d.updated[name]})
	}
	if len(sealed) > maxInTeam || size > maxTeamBytes {
		return problem.Invalid.New("Delete some.", "a team may have %d secrets, of %d bytes together", maxInTeam, maxTeamBytes)
	}
	if err := v.store.PutSecrets(team, sealed); err != nil {
		return err
	}
	v.publish(team, d)
	return nil
}

// Set makes or replaces all of the secrets, or none.
func (v *Vault) Set(team string, values map[string]string) error {
	return v.change(team, func(d *drawer) error {
		for name, value := range values {
			if len(name) > 128 || !validName.MatchString(name) {
				return problem.Invalid.New("Use up to 128 letters, digits and underscores.", "name: %.40q is not a variable's name", name)
			}
			if name == "BASH_ENV" {
				return problem.Invalid.New("Choose another name.", "name: bash would run what BASH_ENV holds")
			}
			if len(value) > maxValue || strings.ContainsRune(value, 0) || !utf8.ValidString(value) {
				return problem.Invalid.New("Put a binary value in base64.", "value: that of %s is not UTF-8 text of at most %d bytes", name, maxValue)
			}
			d.values[name], d.updated[name] = value, time.Now().UTC()
		}
		return nil
	})
}

// Delete removes a secret.
func (v *Vault) Delete(team, name string) error {
	return v.change(team, func(d *drawer) error {
		if _, ok := d.values[name]; !ok {
			return problem.NotFound.New(listHint, "there is no secret %.130q", name)
		}
		delete(d.values, name)
		delete(d.updated, name)
		return nil
	})
}

const listHint = "List the team's secrets, or set it first."

// List returns a team's secrets in order of name.
func (v *Vault) List(team string) []Secret {
	d, list := v.drawer(team), []Secret{}
	for _, name := range slices.Sorted(maps.Keys(d.values)) {
		list = append(list, Secret{name, d.updated[name], d.masks.Hide(d.values[name]) != d.values[name]})
	}
	return list
}

// Values returns those of the named secrets that exist, and an error if any does not.
func (v *Vault) Values(team string, names []string) (values map[string]string, err error) {
	d, values := v.drawer(team), map[string]string{}
	for _, name := range names {
		if value, ok := d.values[name]; ok {
			values[name] = value
		} else {
			err = problem.Invalid.New(listHint, "secrets: there is no secret %.130q", name)
		}
	}
	return values, err
}

// Masks returns what hides a team's secrets.
func (v *Vault) Masks(team string) *mask.Set { return v.drawer(team).masks }

// Hide returns text without any team's secrets.
func (v *Vault) Hide(text string) string {
	for _, d := range v.teams.Range {
		text = d.(*drawer).masks.Hide(text)
	}
	return text
}
