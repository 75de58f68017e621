package wasm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/boxgate/boxgate/policies/abi"
)

const wasiModule = wasi_snapshot_preview1.ModuleName

// The prices of host calls, in fuel: roughly the nanoseconds that they take.
const (
	wasiCallCost  = 200
	wasiItemCost  = 100 // a buffer to read or write, or an event to wait for
	wasiByteCost  = 4   // of a path, or of randomness
	storeCallCost = 1000
)

// provideImports gives a runtime all that a metered module can import.
func provideImports(ctx context.Context, runtime wazero.Runtime, s *store) error {
	const i32, i64 = api.ValueTypeI32, api.ValueTypeI64
	_, meterErr := runtime.NewHostModuleBuilder(meterModule).NewFunctionBuilder().
		WithGoFunction(api.GoFunc(refuel), []api.ValueType{i64, i32}, []api.ValueType{i64}).
		Export(refuelImport).Instantiate(ctx)

	builder := runtime.NewHostModuleBuilder(abi.ImportModule)
	for _, f := range []struct {
		name            string
		call            func(*store, storeCall) uint64
		params, results []api.ValueType // the key comes before these
	}{
		{abi.ImportGet, storeGet, []api.ValueType{i32, i32}, []api.ValueType{i32}},
		{abi.ImportSet, storeSet, []api.ValueType{i32, i32, i64}, nil},
		{abi.ImportDelete, storeDelete, nil, nil},
		{abi.ImportAdd, storeAdd, []api.ValueType{i64, i64}, []api.ValueType{i64}},
		{abi.ImportTTL, storeTTL, nil, []api.ValueType{i64}},
	} {
		builder.NewFunctionBuilder().WithGoModuleFunction(api.GoModuleFunc(func(ctx context.Context, module api.Module, stack []uint64) {
			budgetOf(ctx).spend(storeCallCost)
			stack[0] = f.call(s, storeCall{module.Memory(), stack})
		}), append([]api.ValueType{i32, i32}, f.params...), f.results).Export(f.name)
	}
	_, storeErr := builder.Instantiate(ctx)

	ctx = experimental.WithFunctionListenerFactory(ctx, experimental.FunctionListenerFactoryFunc(chargeWASI))
	_, wasiErr := wasi_snapshot_preview1.Instantiate(ctx, runtime)
	return errors.Join(meterErr, storeErr, wasiErr)
}

// chargeWASI has each call of a function pay first, also for the sizes that it is given.
func chargeWASI(f api.FunctionDefinition) experimental.FunctionListener {
	prices := make([]int64, len(f.ParamNames()))
	for i, name := range f.ParamNames() {
		if name == "iovs_len" || name == "nsubscriptions" {
			prices[i] = wasiItemCost
		} else if strings.HasSuffix(name, "_len") && !strings.HasPrefix(name, "result.") {
			prices[i] = wasiByteCost
		}
	}
	return experimental.FunctionListenerFunc(func(ctx context.Context, _ api.Module, _ api.FunctionDefinition, params []uint64, _ experimental.StackIterator) {
		cost := int64(wasiCallCost)
		for i, price := range prices {
			cost += price * int64(uint32(params[i]))
		}
		budgetOf(ctx).spend(cost)
	})
}

// A storeCall is the parameters of a call to the store.
type storeCall struct {
	memory api.Memory
	params []uint64
}

// bytes returns the memory that the parameters at i and after it name, or traps.
func (c storeCall) bytes(i int, what string, limit uint32) []byte {
	address, size := uint32(c.params[i]), uint32(c.params[i+1])
	if size > limit {
		panic(fault(fmt.Sprintf("gave the store a %s of %d bytes, and the limit is %d", what, size, limit)))
	}
	view, ok := c.memory.Read(address, size)
	if !ok {
		panic(fault("gave the store a " + what + " outside its memory"))
	}
	return view
}

func (c storeCall) key() string { return string(c.bytes(0, "key", abi.MaxKeySize)) }

func (c storeCall) ttl(i int) time.Duration {
	const longest = math.MaxInt64 / 2 / int64(time.Millisecond)
	return time.Duration(min(max(0, int64(c.params[i])), longest)) * time.Millisecond
}

func storeGet(s *store, c storeCall) uint64 {
	room := c.bytes(2, "buffer", math.MaxUint32)
	e, ok := s.get(c.key())
	if !ok {
		return api.EncodeI32(-1)
	}
	copy(room, e.value)
	return uint64(len(e.value))
}

func storeSet(s *store, c storeCall) uint64 {
	s.set(c.key(), string(c.bytes(2, "value", abi.MaxValueSize)), c.ttl(4))
	return 0
}

func storeDelete(s *store, c storeCall) uint64 {
	s.delete(c.key())
	return 0
}

func storeAdd(s *store, c storeCall) uint64 { return s.add(c.key(), c.params[2], c.ttl(3)) }

func storeTTL(s *store, c storeCall) uint64 {
	e, _ := s.get(c.key())
	if e.expires.IsZero() {
		return 0
	}
	return uint64(max(1, time.Until(e.expires).Milliseconds()))
}
