package sdk

import "time"

// Get returns the value of a key in the policy's store. All instances of a policy
// share the store, which outlives a change of the module but not the gateway.
// A key over [abi.MaxKeySize] or a value over [abi.MaxValueSize] ends the decision in a deny.
func Get(key string) (value string, ok bool) { return storeGet(key) }

// Set keeps a value for a time, or with zero until the store needs the room.
func Set(key, value string, ttl time.Duration) { storeSet(key, value, milliseconds(ttl)) }

// Delete removes a key.
func Delete(key string) { storeDelete(key) }

// Add adds to a counter in one step and returns the sum. The counter starts at
// zero, and again once the window has passed since its first Add.
func Add(key string, amount int64, window time.Duration) int64 {
	return storeAdd(key, amount, milliseconds(window))
}

// Count adds one, and so returns how often it has been called in this window.
func Count(key string, window time.Duration) int64 { return Add(key, 1, window) }

// TTL returns how long a key has left. It is zero unless the key will expire.
func TTL(key string) time.Duration { return time.Duration(storeTTL(key)) * time.Millisecond }

// milliseconds keeps a short time from becoming zero, which is for ever.
func milliseconds(d time.Duration) int64 {
	if d <= 0 {
		return 0
	}
	return max(1, d.Milliseconds())
}
