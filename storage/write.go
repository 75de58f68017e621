package storage

import (
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/dgraph-io/badger/v4"
)

const (
	// batchBudget is well under what one transaction can hold, leaving room for the write that fills it.
	batchBudget = memTableSize / 20
	// entryCost is above what Badger counts for a key and its bookkeeping.
	entryCost = 256
	// keysPerWrite keeps a write of many small records within one transaction's limit.
	keysPerWrite = 2000
)

// changes are records by key. A nil record deletes its key.
type changes map[string]any

// An expiring record is gone after a time.
type expiring struct {
	record any
	at     time.Time
}

// A batch is the writes that share one sync.
type batch struct {
	values map[string]*badger.Entry // a nil value deletes
	cost   int
	commit sync.Once
	err    error
}

// write stores all of c or none, and returns once that is on disk. Writes that
// arrive during a sync go together in the next: Badger would sync for each.
func (s *Store) write(c changes) error {
	values := make(map[string]*badger.Entry, len(c))
	for key, record := range c {
		entry := &badger.Entry{Key: []byte(key)}
		if e, ok := record.(expiring); ok {
			record, entry.ExpiresAt = e.record, uint64(e.at.Unix()+1)
		}
		if values[key] = entry; record != nil {
			var err error
			if entry.Value, err = json.Marshal(record); err != nil {
				return err
			}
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

func (s *Store) join(values map[string]*badger.Entry) *batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.filling == nil || s.filling.cost > batchBudget {
		s.filling = &batch{values: map[string]*badger.Entry{}}
	}
	for key, entry := range values {
		s.filling.values[key] = entry
		s.filling.cost += entryCost + min(len(entry.Value), valueThreshold)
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
	for _, entry := range b.values {
		if entry.Value == nil {
			err = errors.Join(err, txn.Delete(entry.Key))
		} else {
			err = errors.Join(err, txn.SetEntry(entry))
		}
	}
	return err
}
