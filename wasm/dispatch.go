package wasm

// A dispatcher is how Go compiles jumps: a function is one loop, which starts
//
//	loop  block block ...  local.get $next  br_table ...
//
// and a jump sets $next to a constant and goes round again. Sending each forward
// jump straight to its block saves an indirect branch, and a payment, on most.
type dispatcher struct {
	local   uint32
	labels  []uint32 // of the br_table, with the default last
	blocks  int      // how many there are between the loop and the br_table
	entered int      // how many of them the rewrite has come to
	open    int      // how many of them have not ended
}

// findDispatcher looks ahead from the start of a loop's block type. It returns nil for any other loop.
func findDispatcher(r reader) *dispatcher {
	var d dispatcher
	op := byte(opBlock)
	for d.blocks = -1; op == opBlock; op = r.byte() {
		if d.blocks++; r.byte() != typeEmpty {
			return nil
		}
	}
	if d.local, d.open = r.u32(), d.blocks; op != opLocalGet || r.byte() != opBrTable {
		return nil
	}
	d.labels = make([]uint32, r.count()+1)
	for i := range d.labels {
		d.labels[i] = r.u32()
	}
	return &d
}

// enter returns d if a block that starts within it is one of its own, and else nil.
func (d *dispatcher) enter() *dispatcher {
	if d == nil || d.entered == d.blocks {
		return nil
	}
	d.entered++
	return d
}

// shortcut returns how many levels inside the loop is the block to whose end a
// branch to the loop would lead, or 0 if that is not known or lies behind.
// before is the code that comes just before the branch, from its last constant on.
func (d *dispatcher) shortcut(before []byte) int {
	r := reader{rest: before}
	if d == nil || r.byte() != opI32Const {
		return 0
	}
	next := r.natural()
	if next < 0 || r.byte() != opLocalSet || r.u32() != d.local || len(r.rest) > 0 || r.err != nil {
		return 0
	}
	label := d.labels[min(next, int64(len(d.labels)-1))]
	if level := int64(d.blocks) - int64(label); level > 0 && level <= int64(d.open) {
		return int(level)
	}
	return 0
}

// skipTable emits a direct branch for when $next is zero, as it is on entry.
func (w *rewriter) skipTable(d *dispatcher, p *paths) {
	if first := d.labels[0]; int64(first) < int64(d.blocks) {
		w.emit(opLocalGet)
		w.emitU32(d.local)
		w.emit(opI32Eqz, opBrIf)
		w.emitU32(first)
		p.run++
		p.target(first).toEnd = p.run
	}
}
