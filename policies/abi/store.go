package abi

// ImportModule is where a policy imports the functions of its store from.
const ImportModule = "boxgate_v1"

// The functions of the store. Each takes a key's address and length first, as
// two i32. A time to live is in milliseconds, and zero is for ever.
const (
	// ImportGet is (key, address i32, room i32) -> (length i32), which is -1 for no value.
	ImportGet = "store_get"
	// ImportSet is (key, address i32, length i32, ttl i64).
	ImportSet = "store_set"
	// ImportDelete is (key).
	ImportDelete = "store_delete"
	// ImportAdd is (key, amount i64, ttl i64) -> (sum i64). The ttl applies only to a new key.
	ImportAdd = "store_add"
	// ImportTTL is (key) -> (ttl i64), which is zero unless the key will expire.
	ImportTTL = "store_ttl"
)

// The limits of a store. A longer key or value traps, and one key too many
// pushes out the one that was used least recently.
const (
	MaxKeySize   = 256
	MaxValueSize = 1024
	MaxKeys      = 16384
)

// CounterSize is that of a value that [ImportAdd] keeps: an i64, little-endian.
const CounterSize = 8
