package wasm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/boxgate/boxgate/policies/abi"
)

const (
	minBuffer = 4 << 10
	maxReply  = 64 << 10
)

// An instance is one running copy of a policy. It serves one call at a time.
type instance struct {
	ctx     context.Context // carries only the budget
	budget  budget
	output  output
	actions []abi.Action
	epoch   time.Time // of its monotonic clock

	module            api.Module
	fuel              api.MutableGlobal
	bufferFn, judgeFn api.Function
	stack             [1]uint64

	address, size uint32 // of the guest's buffer
	message       []byte // room to encode in
}

// start brings the instance up with the operator's settings.
func (in *instance) start(e *engine, settings abi.Settings, b budget) error {
	if err := in.instantiate(e, b); err != nil {
		return err
	}
	in.message = settings.Append(nil)
	manifest, err := exchange(in, in.module.ExportedFunction(abi.ExportStart), &b, abi.DecodeManifest)
	switch {
	case err != nil:
		return err
	case manifest.Error != "":
		return errors.New(manifest.Error)
	case len(manifest.Actions) == 0:
		return errors.New("it subscribes to no action: in Go, call sdk.Register from init, not from main")
	}
	for _, action := range manifest.Actions {
		if !slices.Contains(abi.Actions, action) {
			return fmt.Errorf("it subscribes to %q, which this gateway would never ask about", action)
		}
	}
	in.actions = manifest.Actions
	return nil
}

// instantiate runs the module's own start-up. The instance gets no files,
// arguments or environment, and an empty stdin.
func (in *instance) instantiate(e *engine, b budget) error {
	in.ctx, in.budget, in.epoch = in.budget.attach(), b, time.Now().Add(-time.Second) // Go refuses a clock at zero
	module, err := e.runtime.InstantiateModule(in.ctx, e.module, wazero.NewModuleConfig().
		WithName("").
		WithStartFunctions(initializeExport).
		WithStdout(&in.output).WithStderr(&in.output).
		WithSysWalltime().WithNanotime(in.nanotime, 1).WithNanosleep(in.sleep).
		WithRandSource(rand.Reader))
	if err != nil {
		return explain(err)
	}
	in.module = module
	in.fuel = module.ExportedGlobal(fuelExport).(api.MutableGlobal)
	in.bufferFn = module.ExportedFunction(abi.ExportBuffer)
	in.judgeFn = module.ExportedFunction(abi.ExportJudge)
	return nil
}

func (in *instance) nanotime() int64 { return int64(time.Since(in.epoch)) }

// sleep costs a unit of fuel a nanosecond, and moves the clock on instead of waiting.
func (in *instance) sleep(nanoseconds int64) {
	in.budget.spend(nanoseconds)
	in.epoch = in.epoch.Add(-time.Duration(nanoseconds))
}

func (in *instance) judge(req *abi.Request, b *budget) (abi.Verdict, error) {
	in.message = req.Append(in.message[:0])
	return exchange(in, in.judgeFn, b, abi.DecodeVerdict)
}

// exchange gives in.message to fn and decodes the reply.
func exchange[Reply any](in *instance, fn api.Function, b *budget, decode func([]byte) (Reply, error)) (Reply, error) {
	var none Reply
	in.budget = *b
	in.fuel.Set(uint64(in.budget.draw()))
	if err := in.deliver(); err != nil {
		return none, err
	}
	span, err := in.call(fn, uint32(len(in.message)))
	if err != nil {
		return none, err
	}
	encoded, ok := in.module.Memory().Read(uint32(span>>32), uint32(span))
	if !ok || len(encoded) > maxReply {
		return none, fmt.Errorf("gave a malformed reply: it is outside the module's memory or over %d bytes", maxReply)
	}
	reply, err := decode(encoded)
	if err != nil {
		return none, fmt.Errorf("gave a malformed reply: %w", err)
	}
	return reply, nil
}

// deliver copies in.message to the guest's buffer.
func (in *instance) deliver() error {
	if need := uint32(len(in.message)); in.size == 0 || need > in.size {
		in.size = max(need, 2*in.size, minBuffer)
		address, err := in.call(in.bufferFn, in.size)
		if err != nil {
			return err
		}
		in.address = uint32(address)
	}
	if !in.module.Memory().Write(in.address, in.message) {
		return errors.New("gave a malformed reply: its buffer is outside the module's memory")
	}
	return nil
}

func (in *instance) call(fn api.Function, arg uint32) (uint64, error) {
	in.stack[0] = uint64(arg)
	if err := fn.CallWithStack(in.ctx, in.stack[:]); err != nil {
		return 0, explain(err)
	}
	return in.stack[0], nil
}

// explain reduces wazero's error to its cause, without the stack trace.
func explain(err error) error {
	if cause, ok := errors.AsType[fault](err); ok {
		return cause
	}
	cause, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Errorf("trapped: %s", strings.TrimPrefix(cause, "wasm error: "))
}

func (in *instance) close() {
	if in.module != nil {
		_ = in.module.Close(in.ctx) // only closing a file can fail, and it has none
	}
}
