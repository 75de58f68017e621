//go:build !wasip1

package sdk

import (
	"encoding/binary"
	"sync"
	"time"

	"github.com/boxgate/boxgate/policies/abi"
)

// standIn takes the place of the gateway's store under go test. It is never full.
var standIn = struct {
	sync.Mutex // guards entries
	entries    map[string]entry
}{entries: map[string]entry{}}

type entry struct {
	value   string
	expires int64 // in Unix milliseconds, or zero for never
}

// ClearStore empties the store, for a test to start afresh. A module does not have it.
func ClearStore() {
	standIn.Lock()
	defer standIn.Unlock()
	clear(standIn.entries)
}

// update replaces a key's entry with what change makes of it, and returns that. nil is none.
func update(key string, change func(*entry) *entry) *entry {
	if len(key) > abi.MaxKeySize {
		panic("the key is too long for the store")
	}
	standIn.Lock()
	defer standIn.Unlock()
	var e *entry
	if old, ok := standIn.entries[key]; ok && (old.expires == 0 || old.expires > time.Now().UnixMilli()) {
		e = &old
	}
	if e = change(e); e == nil {
		delete(standIn.entries, key)
	} else {
		standIn.entries[key] = *e
	}
	return e
}

func unchanged(e *entry) *entry { return e }

func newEntry(value string, ttl int64) *entry {
	if len(value) > abi.MaxValueSize {
		panic("the value is too long for the store")
	}
	if ttl == 0 {
		return &entry{value: value}
	}
	return &entry{value, time.Now().UnixMilli() + ttl}
}

func storeGet(key string) (string, bool) {
	if e := update(key, unchanged); e != nil {
		return e.value, true
	}
	return "", false
}

func storeSet(key, value string, ttl int64) {
	update(key, func(*entry) *entry { return newEntry(value, ttl) })
}

func storeDelete(key string) { update(key, func(*entry) *entry { return nil }) }

func storeAdd(key string, amount, ttl int64) int64 {
	update(key, func(e *entry) *entry {
		if e != nil && len(e.value) == abi.CounterSize {
			amount += int64(binary.LittleEndian.Uint64([]byte(e.value)))
		} else {
			e = newEntry("", ttl)
		}
		e.value = string(binary.LittleEndian.AppendUint64(nil, uint64(amount)))
		return e
	})
	return amount
}

func storeTTL(key string) int64 {
	if e := update(key, unchanged); e != nil && e.expires != 0 {
		return max(1, e.expires-time.Now().UnixMilli())
	}
	return 0
}
