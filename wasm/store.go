package wasm

import (
	"encoding/binary"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/boxgate/boxgate/policies/abi"
)

// A store is what the instances of a policy share, and what outlives a swap.
type store struct {
	mu      sync.Mutex // guards entries
	entries *simplelru.LRU[string, entry]
}

type entry struct {
	value   string
	expires time.Time // zero for never
}

func newStore() *store {
	entries, _ := simplelru.NewLRU[string, entry](abi.MaxKeys, nil) // only a size below one fails
	return &store{entries: entries}
}

func expiry(ttl time.Duration) time.Time {
	if ttl <= 0 {
		return time.Time{}
	}
	return time.Now().Add(ttl)
}

// live needs s.mu.
func (s *store) live(key string) (entry, bool) {
	e, ok := s.entries.Get(key)
	if ok && !e.expires.IsZero() && time.Until(e.expires) <= 0 {
		s.entries.Remove(key)
		return entry{}, false
	}
	return e, ok
}

func (s *store) get(key string) (entry, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.live(key)
}

func (s *store) set(key, value string, ttl time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries.Add(key, entry{value, expiry(ttl)})
}

func (s *store) delete(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries.Remove(key)
}

// add takes a value that is not a counter for none.
func (s *store) add(key string, amount uint64, ttl time.Duration) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, _ := s.live(key)
	if len(e.value) == abi.CounterSize {
		amount += binary.LittleEndian.Uint64([]byte(e.value))
	} else {
		e.expires = expiry(ttl)
	}
	e.value = string(binary.LittleEndian.AppendUint64(make([]byte, 0, abi.CounterSize), amount))
	s.entries.Add(key, e)
	return amount
}
