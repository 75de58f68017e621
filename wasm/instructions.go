package wasm

import "encoding/binary"

// The opcodes that the meter reads or writes, and the ends of the ranges that it
// treats alike.
const (
	opUnreachable  = 0x00
	opNop          = 0x01
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opElse         = 0x05
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opSelect       = 0x1b
	opSelectTyped  = 0x1c
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opLocalTee     = 0x22
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opTableGet     = 0x25
	opTableSet     = 0x26
	opFirstAccess  = 0x28
	opLastAccess   = 0x3e
	opMemorySize   = 0x3f
	opMemoryGrow   = 0x40
	opI32Const     = 0x41
	opI64Const     = 0x42
	opF32Const     = 0x43
	opF64Const     = 0x44
	opFirstNumeric = 0x45
	opI32Eqz       = 0x45
	opI64LtS       = 0x53
	opI32Add       = 0x6a
	opI32Sub       = 0x6b
	opI64Sub       = 0x7d
	opI64ShrU      = 0x88
	opI64ExtendU   = 0xad
	opLastNumeric  = 0xc4
	opRefNull      = 0xd0
	opRefIsNull    = 0xd1
	opRefFunc      = 0xd2
	opExtended     = 0xfc
)

// The opcodes that follow opExtended.
const (
	opLastTruncation = 7
	opMemoryInit     = 8
	opDataDrop       = 9
	opMemoryCopy     = 10
	opMemoryFill     = 11
	opTableInit      = 12
	opElemDrop       = 13
	opTableCopy      = 14
	opTableGrow      = 15
	opTableSize      = 16
	opTableFill      = 17
)

// operands copies the immediate operands of an instruction that is not a branch,
// and refuses an instruction that it does not know. That leaves out SIMD,
// threads, exceptions and tail calls, and also ref.func, for which wazero
// allocates memory that no limit covers.
func (w *rewriter) operands(op byte) {
	switch op {
	case opUnreachable, opNop, opElse, opEnd, opReturn, opDrop, opSelect, opRefIsNull:
	case opBlock, opLoop, opIf:
		w.blockType()
	case opCall:
		w.functionIndex()
	case opCallIndirect:
		w.copyU32()
		w.copyU32()
	case opSelectTyped:
		w.vector(0, w.copyValueType)
	case opLocalGet, opLocalSet, opLocalTee, opTableGet, opTableSet, opMemorySize, opMemoryGrow:
		w.copyU32()
	case opGlobalGet, opGlobalSet:
		w.globalIndex()
	case opI32Const:
		w.emit(w.number(binary.MaxVarintLen32)...)
	case opI64Const:
		w.emit(w.number(binary.MaxVarintLen64)...)
	case opF32Const:
		w.emit(w.take(4)...)
	case opF64Const:
		w.emit(w.take(8)...)
	case opRefNull:
		w.copyValueType()
	default:
		if opFirstAccess <= op && op <= opLastAccess {
			w.copyU32() // alignment
			w.copyU32() // offset
		} else if op < opFirstNumeric || op > opLastNumeric {
			w.fail("it uses the unsupported instruction 0x%02x", op)
		}
	}
}

// blockType copies a negative number that names a type, or a signature's index.
func (w *rewriter) blockType() {
	const sign = 0x40
	t := w.number(binary.MaxVarintLen32)
	if len(t) > 0 && t[len(t)-1]&sign != 0 && t[0] != typeEmpty && !isValueType(t[0]) {
		w.fail("it uses the unsupported type 0x%02x", t[0])
	}
	w.emit(t...)
}

// extended copies an instruction that starts with opExtended.
func (w *rewriter) extended() {
	op, indexes := w.u32(), 0
	switch op {
	case opMemoryInit, opMemoryCopy, opTableInit, opTableCopy:
		indexes = 2
	case opMemoryFill, opTableGrow, opTableFill, opDataDrop, opElemDrop, opTableSize:
		indexes = 1
	default:
		if op > opLastTruncation {
			w.fail("it uses the unsupported instruction 0x%02x %d", opExtended, op)
		}
	}
	switch op {
	case opMemoryInit, opMemoryCopy, opMemoryFill:
		w.chargeLength(bytesPerUnit)
	case opTableInit, opTableCopy, opTableGrow, opTableFill:
		w.chargeLength(entriesPerUnit)
	}
	w.emit(opExtended, byte(op))
	for range indexes {
		w.copyU32()
	}
}
