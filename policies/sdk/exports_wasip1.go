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
	if int(length) > len(spare) {
		renewSpare(length)
	}
	msg := unsafe.String(unsafe.SliceData(spare), copy(spare, inbox[:length]))
	spare = spare[length:]
	return span(module.judge(msg))
}

// spare is room for the next requests, since an allocation for each would be dear.
var spare []byte

// renewSpare also yields. Nothing preempts a goroutine in Wasm, so a collection
// could otherwise stay unfinished until the memory ran out.
func renewSpare(atLeast uint32) {
	const size = 4 << 10
	runtime.Gosched()
	spare = make([]byte, max(size, atLeast))
}

func span(b []byte) uint64 { return uint64(address(b))<<32 | uint64(len(b)) }

func address(b []byte) uint32 { return uint32(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }
