package sdk

import "unsafe"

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
func judge(length uint32) uint64 { return span(module.judge(string(inbox[:length]))) }

func span(b []byte) uint64 { return uint64(address(b))<<32 | uint64(len(b)) }

func address(b []byte) uint32 { return uint32(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }
