package wasm

import (
	"context"
	"errors"
	"time"
)

const (
	// ration is how much fuel a guest holds at once. It returns to Go for the
	// next, so a runaway guest never keeps the process's collector waiting long.
	ration = 10_000
	// hostCallCost is roughly what the cheapest WASI call takes.
	hostCallCost = 100
	// maxDepth bounds the native stack, in frames of up to localsPerUnit locals.
	maxDepth = 20_000
	// maxCallTime ends what fuel underprices: large WASI calls and cache misses.
	maxCallTime = 2 * time.Second
)

var (
	errOutOfFuel = errors.New("ran out of fuel")
	errOutOfTime = errors.New("ran out of time")
	errTooDeep   = errors.New("recursed too deeply")
)

// A budget is what one call into a guest may still spend.
type budget struct {
	reserve  int64     // fuel that the guest has not been handed yet
	deadline time.Time // set at the first return to Go, which most calls never make
}

type budgetKey struct{}

// attach returns the context by which host functions find the budget.
func (b *budget) attach() context.Context {
	return context.WithValue(context.Background(), budgetKey{}, b)
}

func budgetOf(ctx context.Context) *budget { return ctx.Value(budgetKey{}).(*budget) }

// draw takes the guest's next ration from the reserve.
func (b *budget) draw() int64 {
	fuel := min(b.reserve, ration)
	b.reserve -= fuel
	return fuel
}

// spend must be called from a host function. It panics, which is how wazero lets
// one end a call, once the fuel or the time is gone.
func (b *budget) spend(fuel int64) {
	b.reserve -= fuel
	switch now := time.Now(); {
	case b.reserve < 0:
		panic(errOutOfFuel)
	case b.deadline.IsZero():
		b.deadline = now.Add(maxCallTime)
	case now.After(b.deadline):
		panic(errOutOfTime)
	}
}

// refuel is the function that the meter imports. It gets the guest's overdraft,
// as negative fuel, and its depth, and returns a new ration.
func refuel(ctx context.Context, stack []uint64) {
	if uint32(stack[1]) > maxDepth {
		panic(errTooDeep)
	}
	b := budgetOf(ctx)
	b.spend(-int64(stack[0]))
	stack[0] = uint64(b.draw())
}
