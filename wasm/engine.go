package wasm

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/boxgate/boxgate/policies/abi"
)

const (
	pageSize = 64 << 10
	maxPages = 1 << 16

	initializeExport = "_initialize"
)

var errCommandModule = errors.New("it was built as a program, which exits, and not as a library: in Go, add -buildmode=c-shared to go build")

// An engine holds one policy's compiled code and the functions that it imports.
type engine struct {
	runtime wazero.Runtime
	cache   wazero.CompilationCache // owns the compiled code
	module  wazero.CompiledModule
}

// newEngine meters and compiles a module. It does without a cache that is damaged or cannot be written.
func newEngine(ctx context.Context, module []byte, memory int64, cacheDir string, s *store) (*engine, error) {
	if cacheDir != "" {
		entry := cacheEntryFor(cacheDir, module)
		if metered, err := entry.metered(module); err == nil {
			if e, err := compile(ctx, metered, memory, string(entry), s); err == nil {
				return e, nil
			}
		}
		entry.discard()
	}
	metered, err := meter(module)
	if err != nil {
		return nil, err
	}
	return compile(ctx, metered, memory, "", s)
}

func compile(ctx context.Context, metered []byte, memory int64, cacheDir string, s *store) (_ *engine, err error) {
	e := &engine{cache: wazero.NewCompilationCache()}
	if cacheDir != "" {
		if e.cache, err = wazero.NewCompilationCacheWithDir(cacheDir); err != nil {
			return nil, err
		}
	}
	e.runtime = wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().
		WithCompilationCache(e.cache).
		WithMemoryLimitPages(uint32(min(memory/pageSize, maxPages))))
	if err := provideImports(ctx, e.runtime, s); err != nil {
		return nil, errors.Join(err, e.close())
	}
	ctx = experimental.WithCompilationWorkers(ctx, runtime.GOMAXPROCS(0))
	if e.module, err = e.runtime.CompileModule(ctx, metered); err != nil {
		return nil, errors.Join(fmt.Errorf("it does not compile: %w", err), e.close())
	}
	return e, nil
}

// checkExports reports why the module is not a policy, if it is not.
func (e *engine) checkExports() error {
	functions := e.module.ExportedFunctions()
	if functions["_start"] != nil && functions[initializeExport] == nil {
		return errCommandModule
	}
	for _, want := range []struct {
		name   string
		result api.ValueType
	}{
		{abi.ExportBuffer, api.ValueTypeI32},
		{abi.ExportStart, api.ValueTypeI64},
		{abi.ExportJudge, api.ValueTypeI64},
	} {
		f := functions[want.name]
		if f == nil || !slices.Equal(f.ParamTypes(), []api.ValueType{api.ValueTypeI32}) || !slices.Equal(f.ResultTypes(), []api.ValueType{want.result}) {
			return fmt.Errorf("it does not export %s as (i32) -> %s: in Go, import the SDK and call sdk.Register", want.name, api.ValueTypeName(want.result))
		}
	}
	if len(e.module.ExportedMemories()) == 0 {
		return errors.New("it does not export its memory")
	}
	return nil
}

func (e *engine) close() error {
	ctx := context.Background()
	return errors.Join(e.runtime.Close(ctx), e.cache.Close(ctx))
}
