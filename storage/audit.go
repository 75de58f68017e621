package storage

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/dgraph-io/badger/v4"

	"github.com/boxgate/boxgate/internal/audit"
)

const (
	auditEntries = "audit/"    // <team>/<seq>
	auditByBox   = "auditbox/" // an index, <team>/<box>/<seq>, whose values are lanes
	auditSeqKey  = "auditseq"

	// auditPerWrite keeps a write within one transaction's limit, even if every byte is escaped.
	auditPerWrite = 50
)

func teamEntries(team string) string     { return auditEntries + team + "/" }
func boxEntries(team, box string) string { return auditByBox + team + "/" + box + "/" }

func numbered(prefix string, seq uint64) string { return fmt.Sprintf("%s%016x", prefix, seq) }

// LastAuditSeq implements [audit.Store].
func (s *Store) LastAuditSeq() (uint64, error) {
	seq, err := get[uint64](s, auditSeqKey)
	if seq == nil {
		return 0, err
	}
	return *seq, err
}

// PutAudit implements [audit.Store].
func (s *Store) PutAudit(added []audit.Row, dropped []audit.Place, expires time.Time) error {
	for rows := range slices.Chunk(added, auditPerWrite) {
		c := changes{auditSeqKey: rows[len(rows)-1].Seq}
		for _, row := range rows {
			c[numbered(teamEntries(row.Team), row.Seq)] = expiring{row.Entry, expires}
			c[numbered(boxEntries(row.Team, row.Box), row.Seq)] = expiring{row.Lane, expires}
		}
		if err := s.write(c); err != nil {
			return err
		}
	}
	for places := range slices.Chunk(dropped, keysPerWrite/2) {
		c := changes{}
		for _, place := range places {
			c[numbered(teamEntries(place.Team), place.Seq)], c[numbered(boxEntries(place.Team, place.Box), place.Seq)] = nil, nil
		}
		if err := s.write(c); err != nil {
			return err
		}
	}
	return nil
}

// AuditLane implements [audit.Store].
func (s *Store) AuditLane(team, box, lane string) (seqs []uint64, err error) {
	err = s.scanNumbered(boxEntries(team, box), 0, true, func(_ *badger.Txn, seq uint64, item *badger.Item) (bool, error) {
		var name string
		err := decode(item, &name)
		if name == lane {
			seqs = append(seqs, seq)
		}
		return true, err
	})
	return seqs, err
}

// ScanAudit implements [audit.Store].
func (s *Store) ScanAudit(team string, q audit.Query, visit func(audit.Entry) bool) error {
	prefix := teamEntries(team)
	if q.Box != "" {
		prefix = boxEntries(team, q.Box)
	}
	return s.scanNumbered(prefix, q.After, q.OldestFirst(), func(txn *badger.Txn, seq uint64, item *badger.Item) (_ bool, err error) {
		if q.Box != "" {
			if item, err = txn.Get([]byte(numbered(teamEntries(team), seq))); errors.Is(err, badger.ErrKeyNotFound) {
				return true, nil // it has just expired
			} else if err != nil {
				return false, err
			}
		}
		var entry audit.Entry
		err = decode(item, &entry)
		return err == nil && visit(entry), err
	})
}

// scanNumbered visits the keys that [numbered] made, from the one after a number, or from the first if that is zero.
func (s *Store) scanNumbered(prefix string, after uint64, upward bool, visit func(*badger.Txn, uint64, *badger.Item) (more bool, err error)) error {
	from := after - 1 // zero wraps round to the end
	if upward {
		from = min(after, math.MaxUint64-1) + 1
	}
	return s.db.View(func(txn *badger.Txn) error {
		items := txn.NewIterator(badger.IteratorOptions{Prefix: []byte(prefix), Reverse: !upward})
		defer items.Close()
		for items.Seek([]byte(numbered(prefix, from))); items.Valid(); items.Next() {
			seq, err := strconv.ParseUint(string(items.Item().Key()[len(prefix):]), 16, 64)
			if err != nil {
				return err
			}
			if more, err := visit(txn, seq, items.Item()); err != nil || !more {
				return err
			}
		}
		return nil
	})
}
