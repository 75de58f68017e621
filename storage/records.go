package storage

import (
	"maps"
	"slices"
	"time"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/guard"
	"github.com/boxgate/boxgate/internal/secret"
)

// The keys.
const (
	boxes      = "box/" // with their services and takeovers
	activities = "activity/"
	uptimeKey  = "uptime"
	tokens     = "token/"
	signOuts   = "signout/"
	secrets    = "secrets/" // by team, sealed
	answers    = "answers/" // by box: the approvals and refusals that last for its life
)

// Boxes implements [box.Store].
func (s *Store) Boxes() ([]box.Record, error) { return list[box.Record](s, boxes) }

// PutBox implements [box.Store].
func (s *Store) PutBox(r box.Record) error { return s.write(changes{boxes + r.ID: r}) }

// DeleteBox implements [box.Store].
func (s *Store) DeleteBox(id string) error {
	return s.write(changes{boxes + id: nil, activities + id: nil})
}

// Activity implements [box.Store].
func (s *Store) Activity() (map[string]box.Activity, time.Duration, error) {
	uptime, err := get[time.Duration](s, uptimeKey)
	if err != nil || uptime == nil {
		return nil, 0, err
	}
	byBox, err := all[box.Activity](s, activities)
	return byBox, *uptime, err
}

// PutActivity implements [box.Store].
func (s *Store) PutActivity(byBox map[string]box.Activity, uptime time.Duration) error {
	c := changes{uptimeKey: uptime}
	for id, activity := range byBox {
		if c[activities+id] = activity; len(c) == keysPerWrite {
			if err := s.write(c); err != nil {
				return err
			}
			clear(c)
		}
	}
	return s.write(c)
}

// Tokens implements [auth.Store].
func (s *Store) Tokens() ([]auth.Token, error) { return list[auth.Token](s, tokens) }

// PutToken implements [auth.Store].
func (s *Store) PutToken(t auth.Token) error { return s.write(changes{tokens + t.ID: t}) }

// DeleteToken implements [auth.Store].
func (s *Store) DeleteToken(id string) error { return s.write(changes{tokens + id: nil}) }

// SignOuts implements [auth.Store].
func (s *Store) SignOuts() ([]string, error) { return list[string](s, signOuts) }

// PutSignOut implements [auth.Store].
func (s *Store) PutSignOut(session string, until time.Time) error {
	return s.write(changes{signOuts + session: expiring{session, until.Add(time.Second)}}) // Badger rounds it down
}

// Answers implements [guard.Store].
func (s *Store) Answers() (map[string]map[string]guard.Answer, error) {
	return all[map[string]guard.Answer](s, answers)
}

// PutAnswers implements [guard.Store].
func (s *Store) PutAnswers(box string, given map[string]guard.Answer) error {
	if len(given) == 0 {
		return s.write(changes{answers + box: nil})
	}
	return s.write(changes{answers + box: given})
}

// Secrets implements [secret.Store].
func (s *Store) Secrets() (map[string][]secret.Sealed, error) {
	return all[[]secret.Sealed](s, secrets)
}

// PutSecrets implements [secret.Store].
func (s *Store) PutSecrets(team string, sealed []secret.Sealed) error {
	return s.write(changes{secrets + team: sealed})
}

func list[T any](s *Store, prefix string) ([]T, error) {
	records, err := all[T](s, prefix)
	return slices.Collect(maps.Values(records)), err
}
