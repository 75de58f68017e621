package wasm

import (
	"slices"

	"github.com/boxgate/boxgate/policies/abi"
)

// Tables live outside a module's memory, and so outside its limit.
const (
	maxTables       = 4
	maxTableEntries = 1 << 17
)

func (w *rewriter) typeSection() {
	w.types = w.vector(1, func() {
		if form := w.byte(); form != typeFunc {
			w.fail("it uses the unsupported type 0x%02x", form)
		}
		w.emit(typeFunc)
		w.vector(0, w.copyValueType)
		w.vector(0, w.copyValueType)
	})
	w.emit(typeFunc, 2, typeI64, typeI32, 1, typeI64)
}

func (w *rewriter) importSection() {
	w.imports = w.vector(1, func() {
		module, name := w.copySized(), w.copySized()
		if kind := w.byte(); kind != kindFunction || string(module) != wasiModule && string(module) != abi.ImportModule {
			w.fail("it asks for %q from %q, and a policy can import only the functions of %s and %s", name, module, wasiModule, abi.ImportModule)
		}
		w.emit(kindFunction)
		w.copyU32()
	})
	w.out = appendSized(appendSized(w.out, meterModule), refuelImport)
	w.emit(kindFunction)
	w.emitU32(w.types)
}

// tableSection gives each table a maximum.
func (w *rewriter) tableSection() {
	const bounded = 1
	tables := w.vector(0, func() {
		w.copyValueType()
		flags, least, most := w.byte(), w.u32(), uint32(maxTableEntries)
		if flags == bounded {
			most = min(most, w.u32())
		}
		if flags > bounded || least > maxTableEntries {
			w.fail("a table has %d entries, and the limit is %d", least, maxTableEntries)
		}
		w.emit(bounded)
		w.emitU32(least)
		w.emitU32(most)
	})
	if tables > maxTables {
		w.fail("it has %d tables, and the limit is %d", tables, maxTables)
	}
}

// The meter's globals, counted from the end of the module's own.
const (
	globalFuel   = iota // what is left of the current ration
	globalDepth         // the size of the calls in progress
	globalLength        // holds a bulk instruction's length while it is paid for
	meterGlobals
)

func (w *rewriter) globalSection() {
	const mutable = 1
	w.globals = w.vector(meterGlobals, func() {
		w.copyValueType()
		w.emit(w.byte())
		w.constant()
	})
	w.emit(typeI64, mutable, opI64Const, 0, opEnd)
	w.emit(typeI32, mutable, opI32Const, 0, opEnd)
	w.emit(typeI32, mutable, opI32Const, 0, opEnd)
}

func (w *rewriter) exportSection() {
	w.vector(1, func() {
		w.copySized()
		kind := w.byte()
		w.emit(kind)
		switch kind {
		case kindFunction:
			w.functionIndex()
		case kindGlobal:
			w.globalIndex()
		default:
			w.copyU32()
		}
	})
	w.out = appendSized(w.out, fuelExport)
	w.emit(kindGlobal)
	w.emitU32(w.globals + globalFuel)
}

func (w *rewriter) elementSection() {
	const passive, explicit, expressions = 1, 2, 4
	w.vector(0, func() {
		flags := w.copyU32()
		if flags > passive|explicit|expressions {
			w.fail("a segment has the unknown form %d", flags)
		}
		w.placement(flags & (passive | explicit))
		typed := flags&(passive|explicit) != 0
		if flags&expressions != 0 {
			if typed {
				w.copyValueType()
			}
			w.vector(0, w.constant)
		} else {
			if typed {
				w.emit(w.byte())
			}
			w.vector(0, w.functionIndex)
		}
	})
}

func (w *rewriter) dataSection() {
	w.vector(0, func() {
		w.placement(w.copyU32())
		w.copySized()
	})
}

// placement copies where a segment goes, if its mode says that it goes anywhere.
func (w *rewriter) placement(mode uint32) {
	const active, activeWithIndex = 0, 2
	if mode == activeWithIndex {
		w.copyU32()
	}
	if mode == active || mode == activeWithIndex {
		w.constant()
	}
}

// constant copies an expression of one constant instruction.
func (w *rewriter) constant() {
	op := w.byte()
	w.emit(op)
	switch {
	case op == opRefFunc:
		w.functionIndex()
	case slices.Contains([]byte{opI32Const, opI64Const, opF32Const, opF64Const, opRefNull}, op):
		w.operands(op)
	default:
		w.fail("a constant uses the unsupported instruction 0x%02x", op)
	}
	if w.byte() != opEnd {
		w.fail("a constant has more than one instruction")
	}
	w.emit(opEnd)
}
