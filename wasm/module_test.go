package wasm

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/boxgate/boxgate/policies/abi"
)

// scratch holds the Go guests and their compiled code, which all tests share.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "wasm"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		_ = os.RemoveAll(scratch)
		os.Exit(code)
	}))
}

var (
	guardGuest   = goGuest("guard", "-buildmode=c-shared", "../policies/guard")
	faultyGuest  = goGuest("faulty", "-buildmode=c-shared", "./testdata/faulty")
	programGuest = goGuest("program", "-buildmode=exe", "../policies/guard")
)

func goGuest(name, mode, dir string) func(testing.TB) []byte {
	build := sync.OnceValues(func() ([]byte, error) {
		file := filepath.Join(scratch, name+".wasm")
		cmd := exec.Command("go", "build", "-buildvcs=false", mode, "-o", file, dir)
		cmd.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
		if out, err := cmd.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%w: %s", err, out)
		}
		return os.ReadFile(file)
	})
	return func(t testing.TB) []byte {
		t.Helper()
		module, err := build()
		if err != nil {
			t.Fatal(err)
		}
		return module
	}
}

func cacheDir() string { return filepath.Join(scratch, "cache") }

func mustLoad(t testing.TB, cfg Config) *Policy {
	t.Helper()
	cfg.Name, cfg.CacheDir = "test.wasm", cacheDir()
	p, err := Load(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := p.Close(); err != nil {
			t.Error(err)
		}
	})
	return p
}

// A tinyModule is a policy assembled byte by byte. Its zero value allows everything.
type tinyModule struct {
	judge    []byte          // runs before the reply is returned
	locals   uint32          // of judge, all i32, after its parameter
	verdict  []byte          // the reply
	manifest []byte          // the reply to start
	onStart  []byte          // the code of a start section
	sections map[byte][]byte // replace the usual ones
}

// The functions of a tinyModule.
const (
	tinyRandom = iota // imported
	tinyDelete        // imported
	tinyBuffer
	tinyStart
	tinyJudge
	tinyOnStart
)

func (m tinyModule) bytes() []byte {
	const verdictAt, bufferAt = 1024, 2048
	if m.verdict == nil {
		m.verdict = abi.Verdict{Decision: abi.Allow}.Append(nil)
	}
	if m.manifest == nil {
		m.manifest = abi.Manifest{Actions: []abi.Action{abi.ProcessSpawn}}.Append(nil)
	}
	span := func(at uint32, reply []byte) []byte {
		const shiftLeft, or = 0x86, 0x84
		return join(appendSigned(code(opI64Const), at), code(opI64Const, 32, shiftLeft), appendSigned(code(opI64Const), uint32(len(reply))), code(or))
	}
	body := func(locals uint32, instructions ...[]byte) []byte {
		return appendSized(nil, join(appendU32(code(1), locals), code(typeI32), join(instructions...), code(opEnd)))
	}
	export := func(name string, kind, index byte) []byte { return append(appendSized(nil, name), kind, index) }
	sections := map[byte][]byte{
		sectionType: vec(code(typeFunc, 1, typeI32, 1, typeI32), code(typeFunc, 1, typeI32, 1, typeI64),
			code(typeFunc, 0, 0), code(typeFunc, 2, typeI32, typeI32, 1, typeI32), code(typeFunc, 2, typeI32, typeI32, 0)),
		sectionImport: vec(join(appendSized(nil, wasiModule), appendSized(nil, "random_get"), code(kindFunction, 3)),
			join(appendSized(nil, abi.ImportModule), appendSized(nil, abi.ImportDelete), code(kindFunction, 4))),
		sectionFunction: vec(code(0), code(1), code(1), code(2)),
		sectionTable:    vec(code(typeFuncref, 0, 1)),
		sectionMemory:   vec(code(0, 16)),
		sectionExport: vec(export("memory", 2, 0), export(abi.ExportBuffer, kindFunction, tinyBuffer),
			export(abi.ExportStart, kindFunction, tinyStart), export(abi.ExportJudge, kindFunction, tinyJudge)),
		sectionStart:   code(tinyOnStart),
		sectionElement: vec(join(code(0), i32(0), code(opEnd), vec(code(tinyJudge)))),
		sectionCode: vec(body(0, i32(bufferAt)), body(0, span(0, m.manifest)),
			body(m.locals, m.judge, span(verdictAt, m.verdict)), body(0, m.onStart)),
		sectionData: vec(join(code(0), i32(0), code(opEnd), appendSized(nil, m.manifest)),
			join(code(0), i32(verdictAt), code(opEnd), appendSized(nil, m.verdict))),
	}
	out := []byte(preamble)
	for id := byte(sectionType); id <= sectionData; id++ {
		payload, replaced := m.sections[id]
		if !replaced {
			payload = sections[id]
		}
		if payload != nil {
			out = appendSized(append(out, id), payload)
		}
	}
	return out
}

func code(b ...byte) []byte       { return b }
func join(parts ...[]byte) []byte { return slices.Concat(parts...) }
func i32(n uint32) []byte         { return appendSigned(code(opI32Const), n) }

func vec(items ...[]byte) []byte { return join(appendU32(nil, uint32(len(items))), join(items...)) }

func forever(body ...[]byte) []byte {
	return join(code(opLoop, typeEmpty), join(body...), code(opBr, 0, opEnd))
}

func nops(n int) []byte { return bytes.Repeat(code(opNop), n) }
