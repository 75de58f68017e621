package storage

import (
	"encoding/json"
	"errors"
	"sync"

	"github.com/dgraph-io/badger/v4"
)

const (
	// batchBudget is well under what one transaction can hold, leaving room for the write that fills it.
	batchBudget = memTableSize / 20
	// entryCost is above what Badger counts for a key and its bookkeeping.
	entryCost = 256
)

// changes are records by key. A nil record deletes its key.
type changes map[string]any

// A batch is the writes that share one sync.
type batch struct {
	values map[string][]byte
	cost   int
	commit sync.Once
	err    error
}

// write stores all of c or none, and returns once that is on disk. Writes that
// arrive during a sync go together in the next: Badger would sync for each.
func (s *Store) write(c changes) error {
	values := make(map[string][]byte, len(c))
	for key, record := range c {
		values[key] = nil
		if record != nil {
			value, err := json.Marshal(record)
			if err != nil {
				return err
			}
			values[key] = value
		}
	}
	if len(values) == 0 {
		return nil
	}
	b := s.join(values)
	b.commit.Do(func() {
		s.committing.Lock()
		defer s.committing.Unlock()
		s.seal(b)
		b.err = s.db.Update(b.apply)
	})
	return b.err
}

func (s *Store) join(values map[string][]byte) *batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.filling == nil || s.filling.cost > batchBudget {
		s.filling = &batch{values: map[string][]byte{}}
	}
	for key, value := range values {
		s.filling.values[key] = value
		s.filling.cost += entryCost + min(len(value), valueThreshold)
	}
	return s.filling
}

func (s *Store) seal(b *batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.filling == b {
		s.filling = nil
	}
}

func (b *batch) apply(txn *badger.Txn) (err error) {
	for key, value := range b.values {
		if value == nil {
			err = errors.Join(err, txn.Delete([]byte(key)))
		} else {
			err = errors.Join(err, txn.Set([]byte(key), value))
		}
	}
	return err
}
