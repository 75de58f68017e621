package wasm

import (
	"cmp"
	"math/bits"
	"slices"
)

// What one unit of fuel buys.
const (
	instructionsPerUnit = 256 // at most
	localsPerUnit       = 16
	bytesPerUnit        = 16
	entriesPerUnit      = 2
)

// A few bytes can declare billions of locals, which wazero would allocate.
const (
	maxFunctionLocals = 50_000
	maxModuleLocals   = 1 << 21
)

// function rewrites one function so that it pays on entry, before each branch
// back to a loop's start, and wherever a path would otherwise outrun its last payment.
func (w *rewriter) function() {
	body := rewriter{reader: reader{rest: w.sized()}, imports: w.imports, globals: w.globals}
	body.vector(0, func() {
		body.locals += uint64(body.copyU32())
		body.copyValueType()
	})
	w.locals += body.locals
	if body.locals > maxFunctionLocals || w.locals > maxModuleLocals {
		w.fail("it has too many locals: the limits are %d in a function and %d in all", maxFunctionLocals, maxModuleLocals)
	}
	body.instructions(uint32(1 + body.locals/localsPerUnit))
	if body.err != nil {
		w.fail("%w", body.err)
	}
	w.out = appendSized(w.out, body.out)
}

// paths follows how many instructions can have run since the last payment.
// Charging a loop for its whole body would be simpler, but Go compiles each
// function into one loop that every jump passes through.
type paths struct {
	run    int      // the longest path to here
	blocks []block  // the open ones, the function's own first
	labels []uint32 // room for those of one branch
}

func (p *paths) target(label uint32) *block { return &p.blocks[len(p.blocks)-1-int(label)] }

type block struct {
	toElse     int // the longest path that skips an if's first arm
	toEnd      int // the longest path that branches out
	loop       bool
	dispatcher *dispatcher // if the loop is one
	within     *dispatcher // if the block is one of its own
}

// instructions rewrites a function's code, whose frame counts as the given
// number of units, both of fuel and of depth.
func (w *rewriter) instructions(frame uint32) {
	p := paths{blocks: make([]block, 1)}
	w.charge(frame)
	for constant := w.rest; len(p.blocks) > 0 && w.err == nil; {
		if p.run >= instructionsPerUnit {
			w.charge(1)
			p.run = 0
		}
		here := w.rest
		switch op := w.byte(); op {
		case opBlock, opLoop, opIf, opElse, opEnd:
			w.structure(op, &p)
		case opBr, opBrIf, opBrTable:
			w.branch(op, &p, constant[:len(constant)-len(here)])
		case opI32Const:
			constant = here
			fallthrough
		default:
			w.instruction(op, frame)
			p.run++
		}
	}
	if len(w.rest) > 0 {
		w.fail("a function has code after its end")
	}
}

func (w *rewriter) structure(op byte, p *paths) {
	w.emit(op)
	ahead := w.reader
	w.operands(op)
	switch inner := p.target(0); op {
	case opBlock:
		d := cmp.Or(inner.dispatcher, inner.within).enter()
		p.blocks = append(p.blocks, block{within: d})
		if d != nil && d.entered == d.blocks {
			w.skipTable(d, p)
		}
	case opLoop:
		p.blocks = append(p.blocks, block{loop: true, dispatcher: findDispatcher(ahead)})
	case opIf:
		p.run++
		p.blocks = append(p.blocks, block{toElse: p.run})
	case opElse:
		inner.toEnd, p.run = max(inner.toEnd, p.run), inner.toElse
	case opEnd:
		if inner.within != nil {
			inner.within.open--
		}
		p.run = max(p.run, inner.toElse, inner.toEnd)
		p.blocks = p.blocks[:len(p.blocks)-1]
	}
}

// branch takes the code that comes before the branch, from its last constant on.
func (w *rewriter) branch(op byte, p *paths, before []byte) {
	count := uint32(0) // of labels, before the default
	if op == opBrTable {
		count = w.count()
	}
	p.labels = p.labels[:0]
	for range count + 1 {
		label := w.u32()
		if uint64(label) >= uint64(len(p.blocks)) {
			w.fail("label %d does not exist", label)
			return
		}
		if op == opBr {
			label -= uint32(p.target(label).dispatcher.shortcut(before))
		}
		p.labels = append(p.labels, label)
	}
	if p.run++; slices.ContainsFunc(p.labels, func(label uint32) bool { return p.target(label).loop }) {
		w.charge(1)
		p.run = 0
	}
	if w.emit(op); op == opBrTable {
		w.emitU32(count)
	}
	for _, label := range p.labels {
		w.emitU32(label)
		p.target(label).toEnd = max(p.target(label).toEnd, p.run)
	}
	if op != opBrIf {
		p.run = 0 // nothing falls through
	}
}

func (w *rewriter) instruction(op byte, frame uint32) {
	switch op {
	case opExtended:
		w.extended()
	case opCall, opCallIndirect:
		w.adjust(globalDepth, opI32Const, frame, opI32Add)
		w.emit(op)
		w.operands(op)
		w.adjust(globalDepth, opI32Const, frame, opI32Sub)
	default:
		w.emit(op)
		w.operands(op)
	}
}

// charge emits code that pays a fixed price.
func (w *rewriter) charge(units uint32) {
	w.adjust(globalFuel, opI64Const, units, opI64Sub)
	w.refuelIfEmpty()
}

// chargeLength emits code that pays for the length on top of the stack. perUnit is a power of two.
func (w *rewriter) chargeLength(perUnit uint32) {
	w.global(opGlobalSet, globalLength)
	w.global(opGlobalGet, globalFuel)
	w.global(opGlobalGet, globalLength)
	w.emit(opI64ExtendU, opI64Const, byte(bits.TrailingZeros32(perUnit)), opI64ShrU, opI64Sub)
	w.global(opGlobalSet, globalFuel)
	w.refuelIfEmpty()
	w.global(opGlobalGet, globalLength)
}

func (w *rewriter) refuelIfEmpty() {
	w.global(opGlobalGet, globalFuel)
	w.emit(opI64Const, 0, opI64LtS, opIf, typeEmpty)
	w.global(opGlobalGet, globalFuel)
	w.global(opGlobalGet, globalDepth)
	w.emit(opCall)
	w.emitU32(w.imports)
	w.global(opGlobalSet, globalFuel)
	w.emit(opEnd)
}

// adjust emits code that adds to or subtracts from one of the meter's globals.
func (w *rewriter) adjust(global uint32, opConst byte, amount uint32, opArithmetic byte) {
	w.global(opGlobalGet, global)
	w.emit(opConst)
	w.out = appendSigned(w.out, amount)
	w.emit(opArithmetic)
	w.global(opGlobalSet, global)
}

func (w *rewriter) global(op byte, global uint32) {
	w.emit(op)
	w.emitU32(w.globals + global)
}
