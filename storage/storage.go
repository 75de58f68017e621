// Package storage keeps the gateway's state in Badger. Each record is JSON
// under a key of the form <kind>/<id>.
package storage

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

const (
	// Badger refuses a transaction over 15% of a memtable. A value over the threshold counts as a pointer.
	memTableSize   = 16 << 20
	valueThreshold = 64 << 10
	collectEvery   = 10 * time.Minute
)

// A Store implements the Store interface of each domain package.
type Store struct {
	db *badger.DB

	mu      sync.Mutex // guards filling
	filling *batch

	committing sync.Mutex
	collecting sync.WaitGroup
	closed     chan struct{}
}

// Open opens the store in dir, and makes it if there is none.
func Open(dir string, log *slog.Logger) (*Store, error) {
	format, err := readFormat(dir)
	if err != nil {
		return nil, err
	}
	db, err := badger.Open(badger.DefaultOptions(dir).
		WithSyncWrites(true).
		WithDetectConflicts(false). // writes are blind, and each record's owner orders its own
		WithLogger(badgerLog{log}).
		WithMetricsEnabled(false).
		// The defaults are for gigabytes of data, and take hundreds of MiB.
		WithMemTableSize(memTableSize).
		WithNumMemtables(2).
		WithNumCompactors(2).
		WithValueThreshold(valueThreshold).
		WithValueLogFileSize(64 << 20).
		WithCompression(options.None).
		WithBlockCacheSize(0))
	if err != nil && strings.Contains(err.Error(), "Cannot acquire directory lock") { // Badger does not wrap the errno
		return nil, fmt.Errorf("another gateway is using %s; stop it, or give this one its own data_dir", dir)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the store in %s: %w", dir, err)
	}
	s := &Store{db: db, closed: make(chan struct{})}
	if err := s.migrate(dir, format); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s.collecting.Go(s.collect)
	return s, nil
}

// collect frees the room of large records that were replaced, which Badger never does by itself.
func (s *Store) collect() {
	for ticks := time.Tick(collectEvery); ; {
		select {
		case <-ticks:
			_ = s.db.RunValueLogGC(0.5) // it reports that there was nothing to do
		case <-s.closed:
			return
		}
	}
}

// Close releases the store's directory.
func (s *Store) Close() error {
	close(s.closed)
	s.collecting.Wait()
	s.committing.Lock()
	defer s.committing.Unlock()
	return s.db.Close()
}

// get returns nil if there is no such key.
func get[T any](s *Store, key string) (record *T, err error) {
	err = s.db.View(func(txn *badger.Txn) error {
		item, err := txn.Get([]byte(key))
		if err != nil {
			return err
		}
		return decode(item, &record)
	})
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	}
	return record, err
}

// all returns the records of one kind, by id.
func all[T any](s *Store, prefix string) (map[string]T, error) {
	records := map[string]T{}
	return records, s.db.View(func(txn *badger.Txn) error {
		items := txn.NewIterator(badger.IteratorOptions{Prefix: []byte(prefix)})
		defer items.Close()
		for items.Rewind(); items.Valid(); items.Next() {
			var record T
			if err := decode(items.Item(), &record); err != nil {
				return err
			}
			records[strings.TrimPrefix(string(items.Item().Key()), prefix)] = record
		}
		return nil
	})
}

func decode(item *badger.Item, record any) error {
	if err := item.Value(func(value []byte) error { return json.Unmarshal(value, record) }); err != nil {
		return fmt.Errorf("record %s: %w", item.Key(), err)
	}
	return nil
}

// badgerLog passes on only what an operator should see.
type badgerLog struct{ log *slog.Logger }

func (l badgerLog) Errorf(format string, args ...any)   { l.log.Error(fmt.Sprintf(format, args...)) }
func (l badgerLog) Warningf(format string, args ...any) { l.log.Warn(fmt.Sprintf(format, args...)) }
func (badgerLog) Infof(string, ...any)                  {}
func (badgerLog) Debugf(string, ...any)                 {}
