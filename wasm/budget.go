package wasm

import (
	"context"
	"time"
)

const (
	// ration is how much fuel a guest holds at once. It returns to Go for the
	// next, so a runaway guest never keeps the process's collector waiting long.
	ration = 4000
	// maxDepth bounds the native stack, in frames of up to localsPerUnit locals.
	maxDepth = 20_000

	// maxRunTime ends a decision whose work fuel underprices, such as division and
	// cache misses. It grows with a policy's fuel.
	maxRunTime = 300 * time.Millisecond
	// maxStretch is the most that counts as running between two returns to Go. The
	// rest was probably a wait for a busy CPU, which is not the guest's fault.
	maxStretch = time.Millisecond
	// maxCallTime bounds any call by the clock, waits included.
	maxCallTime = 2 * time.Second
)

// A fault is why the host ended a call. Host functions panic with one, which is
// how wazero lets them do that.
type fault string

func (f fault) Error() string { return string(f) }

const (
	errOutOfFuel fault = "ran out of fuel"
	errOutOfTime fault = "ran out of time"
	errTooDeep   fault = "recursed too deeply"
)

// A budget is what one call into a guest may still spend.
type budget struct {
	reserve int64 // fuel that the guest has not been handed yet
	runTime time.Duration
	// The first and the latest return to Go, which most calls never make.
	first, latest time.Time
}

func decisionBudget(fuel int64) budget {
	scale := max(1, float64(fuel)/DefaultFuel)
	return budget{reserve: fuel, runTime: time.Duration(min(scale*float64(maxRunTime), float64(maxCallTime)))}
}

// startBudget is ample, as a tight bound on decisions should not stop a language's runtime from starting.
func startBudget(fuel int64) budget {
	return budget{reserve: max(fuel, DefaultFuel), runTime: maxCallTime}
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

// spend must be called from a host function. It ends the call once the fuel or the time is gone.
func (b *budget) spend(fuel int64) {
	if b.reserve -= fuel; b.reserve < 0 {
		panic(errOutOfFuel)
	}
	now := time.Now()
	if b.first.IsZero() {
		b.first, b.latest = now, now
	}
	b.runTime -= min(now.Sub(b.latest), maxStretch)
	b.latest = now
	if b.runTime < 0 || now.Sub(b.first) > maxCallTime {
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
