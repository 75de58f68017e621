package wasm

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

const preamble = "\x00asm\x01\x00\x00\x00"

// The ids of a module's sections.
const (
	sectionCustom = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount
)

// The kinds of import and export.
const (
	kindFunction = 0
	kindGlobal   = 3
)

// The names by which a metered module and the host find each other.
const (
	meterModule  = "boxgate_meter"
	refuelImport = "refuel" // (fuel i64, depth i32) -> (fuel i64)
	fuelExport   = "boxgate_meter_fuel"
)

// Tables and locals live outside a module's memory, and so outside its limit.
const (
	maxTables         = 4
	maxTableEntries   = 1 << 17
	maxFunctionLocals = 50_000
	maxModuleLocals   = 1 << 21
)

var errNotWasm = errors.New("it is not a WebAssembly module: name the compiled .wasm file, not its source or a native build")

// A rewriter copies a module's sections, adding the meter as it goes.
type rewriter struct {
	reader        // over the current section
	out    []byte // the current section, rewritten

	types   uint32 // how many the module has, and so the index of refuel's
	imports uint32 // likewise the index of refuel, which moves later functions up
	globals uint32 // likewise the index of the meter's first global
	locals  uint64
}

// meter rewrites a module so that it burns fuel as it runs and calls the host
// whenever it needs more. Compiled code cannot be interrupted, so those calls
// are also the only moments at which Go's scheduler and collector can step in.
//
// It refuses whatever it does not fully understand, and leaves the checking of
// types to wazero.
func meter(module []byte) ([]byte, error) {
	sections, err := splitSections(module)
	if err != nil {
		return nil, err
	}
	var w rewriter
	out := []byte(preamble)
	for _, s := range []struct {
		id      byte
		name    string
		rewrite func()
	}{
		{sectionType, "type", w.typeSection},
		{sectionImport, "import", w.importSection},
		{sectionFunction, "function", w.plainVector},
		{sectionTable, "table", w.tableSection},
		{sectionMemory, "memory", w.plainVector},
		{sectionGlobal, "global", w.globalSection},
		{sectionExport, "export", w.exportSection},
		{sectionStart, "start", w.functionIndex},
		{sectionElement, "element", w.elementSection},
		{sectionDataCount, "data count", func() { w.copyU32() }},
		{sectionCode, "code", func() { w.vector(0, w.function) }},
		{sectionData, "data", w.dataSection},
	} {
		if sections[s.id] == nil {
			continue
		}
		w.rest, w.out = sections[s.id], nil
		s.rewrite()
		if len(w.rest) > 0 {
			w.fail("it has bytes left over")
		}
		if w.err != nil {
			return nil, fmt.Errorf("its %s section is refused: %w", s.name, w.err)
		}
		out = appendSized(append(out, s.id), w.out)
	}
	return out, nil
}

// splitSections returns the sections by id, with an empty vector for any that is
// missing and that the meter adds to. Custom sections are dropped: their names
// and debug offsets would be wrong after the rewrite.
func splitSections(module []byte) (map[byte][]byte, error) {
	body, ok := bytes.CutPrefix(module, []byte(preamble))
	if !ok {
		return nil, errNotWasm
	}
	sections := map[byte][]byte{}
	r := reader{rest: body}
	for len(r.rest) > 0 {
		switch id, payload := r.byte(), r.sized(); {
		case id > sectionDataCount || sections[id] != nil:
			r.fail("section %d is unknown or repeated", id)
		case id != sectionCustom:
			sections[id] = payload
		}
	}
	if r.err != nil {
		return nil, fmt.Errorf("it is damaged: %w", r.err)
	}
	for _, id := range []byte{sectionType, sectionImport, sectionGlobal, sectionExport} {
		if sections[id] == nil {
			sections[id] = []byte{0}
		}
	}
	return sections, nil
}

func (w *rewriter) emit(b ...byte) { w.out = append(w.out, b...) }

func (w *rewriter) emitU32(n uint32) { w.out = appendU32(w.out, n) }

func (w *rewriter) copyU32() uint32 {
	n := w.u32()
	w.emitU32(n)
	return n
}

func (w *rewriter) copySized() []byte {
	value := w.sized()
	w.out = appendSized(w.out, value)
	return value
}

func (w *rewriter) copyValueType() { w.emit(w.valueType()) }

// vector rewrites each item of a vector and returns how many there were. The
// caller appends the extra ones.
func (w *rewriter) vector(extra uint32, item func()) uint32 {
	n := w.count()
	w.emitU32(n + extra)
	for i := uint32(0); i < n && w.err == nil; i++ {
		item()
	}
	return n
}

// plainVector copies a section whose items need no change.
func (w *rewriter) plainVector() {
	w.emitU32(w.count())
	w.emit(w.take(uint32(len(w.rest)))...)
}

func (w *rewriter) functionIndex() {
	index := w.u32()
	if index >= w.imports {
		index = max(index, index+1) // an index that is out of range must not wrap into it
	}
	w.emitU32(index)
}

func (w *rewriter) globalIndex() {
	if index := w.copyU32(); index >= w.globals {
		w.fail("global %d does not exist", index)
	}
}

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
		if kind := w.byte(); kind != kindFunction || string(module) != wasiModule {
			w.fail("it asks for %q from %q, and a policy can import only the functions of %s", name, module, wasiModule)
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
