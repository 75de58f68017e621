package sdk

import "github.com/boxgate/boxgate/policies/abi"

var fetched [abi.MaxValueSize]byte

func storeGet(key string) (string, bool) {
	length := storeRead(key, &fetched[0], abi.MaxValueSize)
	return string(fetched[:max(0, length)]), length >= 0
}

//go:wasmimport boxgate_v1 store_get
func storeRead(key string, into *byte, room uint32) int32

//go:wasmimport boxgate_v1 store_set
func storeSet(key, value string, ttl int64)

//go:wasmimport boxgate_v1 store_delete
func storeDelete(key string)

//go:wasmimport boxgate_v1 store_add
func storeAdd(key string, amount, ttl int64) int64

//go:wasmimport boxgate_v1 store_ttl
func storeTTL(key string) int64
