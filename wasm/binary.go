package wasm

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
)

// The value types.
const (
	typeI32       = 0x7f
	typeI64       = 0x7e
	typeF32       = 0x7d
	typeF64       = 0x7c
	typeFuncref   = 0x70
	typeExternref = 0x6f

	typeFunc  = 0x60 // starts a signature
	typeEmpty = 0x40 // a block with no parameters or results
)

// A reader takes apart Wasm's binary format. Its first error sticks and empties
// it, so callers check once, at the end.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) fail(format string, args ...any) {
	if r.err == nil {
		r.err, r.rest = fmt.Errorf(format, args...), nil
	}
}

func (r *reader) take(n uint32) []byte {
	if uint64(n) > uint64(len(r.rest)) {
		r.fail("it is cut short")
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// since returns what was read after r.rest was mark.
func (r *reader) since(mark []byte) []byte { return mark[:len(mark)-len(r.rest)] }

func (r *reader) byte() byte {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

// number reads an integer of at most maxBytes and returns it still encoded.
func (r *reader) number(maxBytes int) []byte {
	mark := r.rest
	for range maxBytes {
		if r.byte() < 0x80 {
			return r.since(mark)
		}
	}
	r.fail("a number is too long")
	return nil
}

func (r *reader) u32() uint32 {
	n, _ := binary.Uvarint(r.number(binary.MaxVarintLen32))
	if n > math.MaxUint32 {
		r.fail("a number is too large")
		return 0
	}
	return uint32(n)
}

// natural reads the operand of an i32.const. It returns -1 for any that is negative or malformed.
func (r *reader) natural() int64 {
	const sign = 0x40
	digits := r.number(binary.MaxVarintLen32)
	n, _ := binary.Uvarint(digits)
	if r.err != nil || digits[len(digits)-1]&sign != 0 || n > math.MaxInt32 {
		return -1
	}
	return int64(n)
}

// count reads the length of a vector. wazero allocates whatever length a module
// claims, so one that the remaining bytes cannot hold must not get that far.
func (r *reader) count() uint32 {
	n := r.u32()
	if uint64(n) > uint64(len(r.rest)) {
		r.fail("it is cut short")
		return 0
	}
	return n
}

// sized reads bytes that follow their length.
func (r *reader) sized() []byte { return r.take(r.u32()) }

func (r *reader) valueType() byte {
	t := r.byte()
	if !isValueType(t) {
		r.fail("it uses the unsupported type 0x%02x", t)
	}
	return t
}

func isValueType(t byte) bool {
	return slices.Contains([]byte{typeI32, typeI64, typeF32, typeF64, typeFuncref, typeExternref}, t)
}

func appendU32(out []byte, n uint32) []byte { return binary.AppendUvarint(out, uint64(n)) }

// appendSigned encodes n as the operand of a const instruction.
func appendSigned(out []byte, n uint32) []byte {
	for ; n >= 0x40; n >>= 7 {
		out = append(out, byte(n)|0x80)
	}
	return append(out, byte(n))
}

func appendSized[T string | []byte](out []byte, value T) []byte {
	return append(appendU32(out, uint32(len(value))), value...)
}
