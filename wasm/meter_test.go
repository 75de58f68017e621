package wasm

import (
	"bytes"
	"context"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"
	"pgregory.net/rapid"

	"github.com/boxgate/boxgate/policies/abi"
	"github.com/boxgate/boxgate/policies/sdk"
)

const (
	opI32Load  = 0x28
	opI32Store = 0x36
	opI32And   = 0x71
)

// program draws code that ends, and that leaves a trace of its path in local 0
// and in memory. Local n counts the turns of the loop at depth n.
func program(t *rapid.T, depth byte) []byte {
	const multiply = 0x6c
	small := func(name string) []byte { return i32(rapid.Uint32Range(0, 200).Draw(t, name)) }
	bits := func() []byte { return join(code(opLocalGet, 0), small("mask"), code(opI32And)) }
	inner := func() []byte { return program(t, depth+1) }
	steps := []func() []byte{
		func() []byte {
			return join(code(opLocalGet, 0), i32(31), code(multiply), small("term"), code(opI32Add, opLocalSet, 0))
		},
		func() []byte { return join(small("to"), code(opLocalGet, 0, opI32Store, 0, 0)) },
		func() []byte { return join(bits(), code(opI32Load, 0, 0, opLocalGet, 0, opI32Add, opLocalSet, 0)) },
		func() []byte { return join(small("to"), bits(), small("length"), code(opExtended, opMemoryCopy, 0, 0)) },
		func() []byte {
			return join(small("to"), code(opLocalGet, 0), bits(), code(opExtended, opMemoryFill, 0))
		},
		func() []byte { return code(opLocalGet, 0, opCall, tinyBuffer, opLocalGet, 0, opI32Add, opLocalSet, 0) },
		func() []byte { return nops(rapid.IntRange(0, 2*instructionsPerUnit).Draw(t, "nops")) },
	}
	if depth < 4 {
		steps = append(steps,
			func() []byte { return jumps(t, depth, bits, inner) },
			func() []byte { return join(bits(), code(opIf, typeEmpty), inner(), code(opElse), inner(), code(opEnd)) },
			func() []byte {
				return join(code(opBlock, typeEmpty), inner(), bits(), code(opBrIf, 0), inner(), code(opEnd))
			},
			func() []byte {
				return join(code(opBlock, typeEmpty, opBlock, typeEmpty), bits(), code(opBrTable, 1, 0, 1, opEnd), inner(), code(opEnd))
			},
			func() []byte {
				return join(i32(5), code(opLocalSet, depth, opLoop, typeEmpty), inner(),
					code(opLocalGet, depth), i32(1), code(opI32Sub, opLocalTee, depth, opBrIf, 0, opEnd))
			})
	}
	var out []byte
	for range rapid.IntRange(1, 4).Draw(t, "steps") {
		out = append(out, steps[rapid.IntRange(0, len(steps)-1).Draw(t, "step")]()...)
	}
	return out
}

// jumps draws code as Go compiles it: see [dispatcher]. Local depth+3 is where
// to go next, and local depth counts the jumps down, since they may go backward.
func jumps(t *rapid.T, depth byte, condition, inner func() []byte) []byte {
	const blocks, labels = 3, 5
	next := depth + 3
	place := func() []byte {
		return join(code(opI32Const, rapid.SampledFrom(code(0, 1, 2, 3, 4, 9, 0x7f)).Draw(t, "place")), code(opLocalSet, next))
	}
	out := join(i32(5), code(opLocalSet, depth), place(), code(opBlock, typeEmpty, opLoop, typeEmpty), bytes.Repeat(code(opBlock, typeEmpty), blocks),
		code(opLocalGet, next, opBrTable, labels-1))
	for range labels {
		out = append(out, rapid.SampledFrom(code(0, 1, 2, blocks+1)).Draw(t, "label"))
	}
	for loop := byte(blocks); loop > 0; loop-- { // its label, from inside an if
		out = join(out, code(opEnd), inner(), condition(), code(opIf, typeEmpty),
			code(opLocalGet, depth), i32(1), code(opI32Sub, opLocalTee, depth, opI32Eqz, opBrIf, loop+1),
			place(), code(opBr, loop, opEnd), code(opLocalGet, 0, opLocalGet, next, opI32Add, opLocalSet, 0))
	}
	return join(out, code(opEnd, opEnd))
}

func TestMeteredAndOriginalModulesComputeTheSame(t *testing.T) {
	ctx := t.Context()
	plain := wazero.NewRuntime(ctx)
	defer func() { _ = plain.Close(ctx) }()
	must(t, provideImports(ctx, plain, newStore()))

	rapid.Check(t, func(t *rapid.T) {
		module := tinyModule{locals: 6, judge: join(program(t, 1), code(opLocalGet, 0, opI64ExtendU, opReturn))}.bytes()
		input := rapid.Uint32().Draw(t, "input")

		original, err := plain.Instantiate(ctx, module)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = original.Close(ctx) }()
		want, err := original.ExportedFunction(abi.ExportJudge).Call(ctx, uint64(input))
		if err != nil {
			t.Fatal(err)
		}

		e, err := newEngine(ctx, module, DefaultMemory, "", newStore())
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = e.close() }()
		var in instance
		if err := in.instantiate(e, startBudget(0)); err != nil {
			t.Fatal(err)
		}
		in.fuel.Set(rapid.Uint64Range(0, 20).Draw(t, "fuel")) // to refuel at any point
		got, err := in.call(in.judgeFn, input)

		gotMemory, _ := in.module.Memory().Read(0, pageSize)
		wantMemory, _ := original.Memory().Read(0, pageSize)
		if err != nil || got != want[0] || !bytes.Equal(gotMemory, wantMemory) {
			t.Fatalf("got %d, %v; want %d and the same memory", got, err, want[0])
		}
	})
}

func TestNoPathRunsLongOnLittleFuel(t *testing.T) {
	const pieces, size = 1000, instructionsPerUnit / 2
	for name, piece := range map[string][]byte{
		"straight":     nops(size),
		"past a loop":  join(code(opBlock, typeEmpty), nops(size), i32(1), code(opBrIf, 0), forever(), code(opEnd)),
		"past an if":   join(nops(size), i32(0), code(opIf, typeEmpty), forever(), code(opEnd)),
		"past an else": join(i32(1), code(opIf, typeEmpty), nops(size), code(opElse), forever(), code(opEnd)),
		"into an else": join(nops(size), i32(0), code(opIf, typeEmpty), forever(), code(opElse, opEnd)),
		"over a jump": join(code(opLoop, typeEmpty, opBlock, typeEmpty, opBlock, typeEmpty), code(opLocalGet, 0, opBrTable, 1, 1, 0, opEnd),
			nops(size), i32(0), code(opLocalSet, 0, opBr, 1, opEnd, opEnd), i32(1), code(opLocalSet, 0)),
		"out of a table": join(code(opBlock, typeEmpty), nops(size), i32(0), code(opBrTable, 0, 0), forever(), code(opEnd)),
	} {
		p := mustLoad(t, Config{Binary: tinyModule{judge: slices.Repeat(piece, pieces)}.bytes()})
		if used := fuelToAllow(t, p, sdk.Command("ls")); used < pieces*size/instructionsPerUnit {
			t.Errorf("%s: %d instructions ran on %d units", name, pieces*size, used)
		}
	}
}

// FuzzMeter takes its input both as a module and as a function's code. Whatever
// the meter accepts must come to an end.
func FuzzMeter(f *testing.F) {
	f.Add(tinyModule{judge: forever(nops(70))}.bytes())
	f.Add(forever(i32(0), i32(0), i32(9), code(opExtended, opMemoryFill, 0)))
	f.Add(forever(code(opBlock, typeEmpty, opBlock, typeEmpty, opLocalGet, 0, opBrTable, 1, 0, 1, opEnd), i32(1), code(opLocalSet, 0, opBr, 1, opEnd)))
	f.Add(join(i32(0), i32(0), code(opCallIndirect, 1, 0, opDrop)))
	f.Fuzz(func(_ *testing.T, input []byte) {
		for _, module := range [][]byte{input, tinyModule{judge: input, locals: 4}.bytes()} {
			e, err := newEngine(context.Background(), module, 1<<20, "", newStore())
			if err != nil {
				continue
			}
			var in instance
			if e.checkExports() == nil && in.start(e, nil, budget{reserve: ration, runTime: maxCallTime}) == nil {
				_, _ = in.judge(sdk.Command("ls"), &budget{reserve: ration, runTime: maxCallTime})
			}
			_ = e.close()
		}
	})
}
