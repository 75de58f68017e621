// Package abi is the language that the gateway and its Wasm policies share.
// Both sides import it, so it keeps to the small parts of the standard library.
//
// A message is a run of fields. A field is a tag of one byte, a length of four
// bytes (little-endian) and that many bytes of value. A repeated tag makes a
// list. A reader skips the tags that it does not know, so a message can gain
// fields within a version.
package abi

import (
	"encoding/binary"
	"errors"
)

// The functions that a policy exports. Their names carry the ABI's version.
const (
	// ExportBuffer is (size i32) -> (address i32). The host writes its messages
	// there until it asks for a larger buffer.
	ExportBuffer = "boxgate_v1_buffer"
	// ExportStart is (length i32) -> (reply i64), from [Settings] to a [Manifest].
	// A reply has its address in the high half and its length in the low half.
	ExportStart = "boxgate_v1_start"
	// ExportJudge is (length i32) -> (reply i64), from a [Request] to a [Verdict].
	ExportJudge = "boxgate_v1_judge"
)

const headerSize = 5

var errTruncated = errors.New("a field runs past the end of its message")

func appendHeader(msg []byte, tag byte, length int) []byte {
	return binary.LittleEndian.AppendUint32(append(msg, tag), uint32(length))
}

// appendText adds a field unless it is empty, which is what its absence means.
func appendText(msg []byte, tag byte, text string) []byte {
	if text == "" {
		return msg
	}
	return appendItem(msg, tag, text)
}

// appendItem adds a field even if it is empty, as a list needs.
func appendItem(msg []byte, tag byte, text string) []byte {
	return append(appendHeader(msg, tag, len(text)), text...)
}

// appendNumber adds a field of two bytes, little-endian, unless the number is zero.
func appendNumber(msg []byte, tag byte, n int) []byte {
	if n == 0 {
		return msg
	}
	return append(appendHeader(msg, tag, 2), byte(n), byte(n>>8))
}

// number reads what appendNumber wrote. A value of another size counts as zero.
func number[T string | []byte](value T) int {
	if len(value) != 2 {
		return 0
	}
	return int(value[0]) | int(value[1])<<8
}

// fieldEnd returns the size of the first field, or 0 if it is cut short. It works
// on strings, for guests to decode without copying, and on bytes, for the host to
// read a guest's memory in place. It is small enough to inline: calls are dear in Wasm.
func fieldEnd[T string | []byte](msg T) int {
	if len(msg) >= headerSize {
		end := headerSize + (uint64(msg[1]) | uint64(msg[2])<<8 | uint64(msg[3])<<16 | uint64(msg[4])<<24)
		if end <= uint64(len(msg)) {
			return int(end)
		}
	}
	return 0
}
