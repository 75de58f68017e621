package wasm

import (
	"bytes"
	"errors"
	"fmt"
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
