package sdk

import (
	"runtime"
	"unsafe"
)

// inbox is where the host writes. Each message is copied out of it, so that a
// policy can keep the strings that it is given.
var inbox []byte

//go:wasmexport boxgate_v1_buffer
func buffer(size uint32) uint32 {
	inbox = make([]byte, size)
	return address(inbox)
}

//go:wasmexport boxgate_v1_start
func start(length uint32) uint64 { return span(module.start(string(inbox[:length]))) }

//go:wasmexport boxgate_v1_judge
func judge(length uint32) uint64 {
	shareWithCollector(length)
	return span(module.judge(string(inbox[:length])))
}

var sinceYield uint32

// shareWithCollector yields now and then. Nothing preempts a goroutine in Wasm, so
// a collection could otherwise stay unfinished until the memory ran out.
func shareWithCollector(length uint32) {
	const perDecision, interval = 1 << 10, 32 << 10
	if sinceYield += perDecision + length; sinceYield >= interval {
		sinceYield = 0
		runtime.Gosched()
	}
}

func span(b []byte) uint64 { return uint64(address(b))<<32 | uint64(len(b)) }

func address(b []byte) uint32 { return uint32(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }
