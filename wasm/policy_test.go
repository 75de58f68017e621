package wasm

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/boxgate/boxgate/policies/abi"
	"github.com/boxgate/boxgate/policies/sdk"
)

func wantDecision(t testing.TB, p *Policy, req *abi.Request, want abi.Decision) abi.Verdict {
	t.Helper()
	v, err := p.Judge(context.Background(), req)
	if err != nil || v.Decision != want {
		t.Errorf("%s: got %+v, %v; want decision %d", req.Program, v, err, want)
	}
	return v
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %v, want one line with %q", err, want)
	}
}

func TestGuardJudgesConcurrently(t *testing.T) {
	p := mustLoad(t, Config{Binary: guardGuest(t)})
	if !p.Subscribes(abi.ProcessSpawn) || p.Subscribes("other") {
		t.Errorf("subscribes to %v", p.actions)
	}
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 500 {
				wantDecision(t, p, sdk.Command("git", "push"), abi.Allow)
				wantDecision(t, p, sdk.Command("git", "push", "-f"), abi.Deny)
			}
		})
	}
	wg.Wait()
}

func TestGuardNeedsAFractionOfTheDefaults(t *testing.T) {
	p := mustLoad(t, Config{Binary: guardGuest(t), Memory: DefaultMemory / 2})
	words := func(program string, word abi.Word, first ...string) *abi.Request {
		req := sdk.Command(program, first...)
		req.Argv = append(req.Argv, slices.Repeat([]abi.Word{word}, (160<<10)/(len(word.Text)+1))...)
		return req
	}
	for _, c := range []struct {
		req   *abi.Request
		times int // enough for several of the guest's garbage collections
	}{
		{sdk.Command("git", "commit", "-m", strings.Repeat("x", 500)), 50_000},
		{sdk.Command("rm", "-rf", strings.Repeat("a/", 64<<10)), 50},
		{words("rm", abi.Word{Text: "a"}, "-rf"), 5},
		{words("rm", abi.Word{Text: "?", Kind: abi.Glob}, "-rf"), 5},
		{words("git", abi.Word{Text: "a"}, "push"), 5},
		{words("npm", abi.Word{Text: "-"}), 5},
		{words("echo", abi.Word{Text: "a"}), 80},
	} {
		var worst int64
		start := time.Now()
		for range c.times {
			worst = max(worst, fuelToAllow(t, p, c.req))
		}
		t.Logf("%s with %d words: %v, and at most %d units", c.req.Program, len(c.req.Argv), time.Since(start)/time.Duration(c.times), worst)
		if worst > DefaultFuel/5 {
			t.Errorf("%s used %d units, too near the default", c.req.Program, worst)
		}
	}
}

func fuelToAllow(t *testing.T, p *Policy, req *abi.Request) int64 {
	t.Helper()
	v, fuel, err := p.Measure(t.Context(), req)
	if err != nil || v.Decision != abi.Allow {
		t.Fatalf("%s: got %+v, %v", req.Program, v, err)
	}
	return fuel
}

func TestAnAllowAllocatesNothing(t *testing.T) {
	f, _ := mustWatch(t, guardGuest(t), Config{CacheDir: cacheDir()})
	req := sdk.Command("git", "status")
	if n := testing.AllocsPerRun(1000, func() { _, _ = f.Judge(t.Context(), req) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestAFaultCostsOneDecision(t *testing.T) {
	var log bytes.Buffer
	p := mustLoad(t, Config{
		Binary: faultyGuest(t), Settings: map[string][]string{"deny": {"curl"}},
		Fuel: 5_000_000, Memory: 32 << 20, Logger: slog.New(slog.NewTextHandler(&log, nil)),
	})
	for _, c := range [][2]string{
		{"trap", "trapped"}, {"hoard", "trapped"},
		{"spin", "ran out of fuel"}, {"doze", "ran out of fuel"}, {"flood", "printed too much"},
		{"long key", "a key of 257 bytes"}, {"long value", "a value of 1025 bytes"},
	} {
		_, err := p.Judge(t.Context(), sdk.Command(c[0]))
		wantError(t, err, c[1])
		wantDecision(t, p, sdk.Command("ls"), abi.Allow)
		wantDecision(t, p, sdk.Command("ask"), abi.Prompt)
		wantDecision(t, p, sdk.Command("curl"), abi.Deny)
	}
	if !strings.Contains(log.String(), "panic: asked to trap") || log.Len() > 5*maxOutput {
		t.Errorf("the log has %d bytes: %.500s", log.Len(), log.String())
	}
}

func TestAGuestHasTheTimeButNoFiles(t *testing.T) {
	p := mustLoad(t, Config{Binary: faultyGuest(t)})
	before := time.Now().Truncate(time.Second)
	v := wantDecision(t, p, sdk.Command("peek"), abi.Deny)
	if seen, err := time.Parse("no files at "+time.RFC3339, v.Reason); err != nil || seen.Before(before) {
		t.Errorf("got %q, %v", v.Reason, err)
	}
}

func TestOutputIsLoggedAtABoundedRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		l := newOutputLog(Config{Name: "test.wasm", Logger: slog.New(slog.NewTextHandler(&log, nil))}.logger())
		for range 1000 {
			l.drain(&output{text: []byte("hello")})
		}
		if n := strings.Count(log.String(), "policy=test.wasm text=hello"); n != recordsPerSecond {
			t.Errorf("%d records", n)
		}
	})
}

func TestFaultyDecisions(t *testing.T) {
	const megabyte = 1 << 20
	for name, c := range map[string]struct {
		module tinyModule
		want   string
	}{
		"endless loop":       {tinyModule{judge: forever()}, "ran out of fuel"},
		"recursion":          {tinyModule{judge: join(i32(0), code(opCall, tinyJudge, opDrop))}, "recursed too deeply"},
		"indirect recursion": {tinyModule{judge: join(i32(0), i32(0), code(opCallIndirect, 1, 0, opDrop))}, "recursed too deeply"},
		"large frames":       {tinyModule{judge: join(i32(0), code(opCall, tinyJudge, opDrop)), locals: 10_000}, "recursed too deeply"},
		"bulk memory":        {tinyModule{judge: forever(i32(0), i32(0), i32(megabyte), code(opExtended, opMemoryFill, 0))}, "ran out of fuel"},
		"host calls":         {tinyModule{judge: forever(i32(0), i32(1), code(opCall, tinyRandom, opDrop))}, "ran out of fuel"},
		"large host calls":   {tinyModule{judge: forever(i32(0), i32(megabyte), code(opCall, tinyRandom, opDrop))}, "ran out of fuel"},
		"stray key":          {tinyModule{judge: join(i32(megabyte), i32(1), code(opCall, tinyDelete))}, "a key outside its memory"},
		"store calls":        {tinyModule{judge: forever(i32(0), i32(1), code(opCall, tinyDelete))}, "ran out of fuel"},
		"trap":               {tinyModule{judge: code(opUnreachable)}, "trapped: unreachable"},
		"empty reply":        {tinyModule{verdict: []byte{}}, "malformed reply"},
		"unknown decision":   {tinyModule{verdict: abi.Verdict{Decision: 9}.Append(nil)}, "malformed reply"},
		"stray reply":        {tinyModule{judge: code(opI64Const, 0x7f, opReturn)}, "malformed reply"},
		"huge reply":         {tinyModule{verdict: abi.Verdict{Decision: abi.Allow, Reason: strings.Repeat("x", maxReply)}.Append(nil)}, "malformed reply"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := mustLoad(t, Config{Binary: c.module.bytes(), Fuel: 10_000_000}).Judge(t.Context(), sdk.Command("ls"))
			wantError(t, err, c.want)
		})
	}
}

func TestTimeEndsWhatFuelUnderprices(t *testing.T) {
	_, err := mustLoad(t, Config{Binary: tinyModule{judge: endlessDivision()}.bytes()}).Judge(t.Context(), sdk.Command("ls"))
	wantError(t, err, "ran out of time")
}

func endlessDivision() []byte {
	const divide = 0x6e
	return forever(bytes.Repeat(join(i32(1<<30), code(opLocalGet, 0, divide, opLocalSet, 0)), instructionsPerUnit/4-1))
}

func TestAShortSleepCostsItsLength(t *testing.T) {
	if fuel := fuelToAllow(t, mustLoad(t, Config{Binary: faultyGuest(t)}), sdk.Command("nap")); fuel > int64(110*time.Millisecond) {
		t.Errorf("100 ms took %d units", fuel)
	}
}

func TestMemoryAndTablesStopGrowing(t *testing.T) {
	const notEqual = 0x47
	trapUnlessRefused := code(opI32Const, 0x7f, notEqual, opIf, typeEmpty, opUnreachable, opEnd)
	module := tinyModule{judge: join(
		i32(DefaultMemory/pageSize), code(opMemoryGrow, 0), trapUnlessRefused,
		code(opRefNull, typeFuncref), i32(maxTableEntries), code(opExtended, opTableGrow, 0), trapUnlessRefused,
	)}
	wantDecision(t, mustLoad(t, Config{Binary: module.bytes()}), sdk.Command("ls"), abi.Allow)
}

func TestLoadSaysWhatIsWrong(t *testing.T) {
	with := func(id byte, payload []byte) []byte {
		return tinyModule{sections: map[byte][]byte{id: payload}}.bytes()
	}
	for name, c := range map[string]struct {
		module []byte
		want   string
	}{
		"source":          {[]byte("package main"), "not a WebAssembly module"},
		"half a file":     {guardGuest(t)[:1000], "cut short"},
		"a Go program":    {programGuest(t), "-buildmode=c-shared"},
		"no exports":      {with(sectionExport, nil), "does not export boxgate_v1_buffer"},
		"huge memory":     {with(sectionMemory, vec(appendU32(code(0), 60_000))), "over limit"},
		"huge table":      {with(sectionTable, vec(appendU32(code(typeFuncref, 0), 1<<26))), "67108864 entries"},
		"many tables":     {with(sectionTable, vec(slices.Repeat([][]byte{{typeFuncref, 0, 1}}, 5)...)), "5 tables"},
		"huge count":      {with(sectionElement, vec(appendU32(code(1, 0), 1<<31))), "cut short"},
		"huge locals":     {tinyModule{locals: 1 << 30}.bytes(), "too many locals"},
		"meter's import":  {with(sectionImport, vec(join(appendSized(nil, meterModule), appendSized(nil, refuelImport), code(0, 0)))), "can import only"},
		"meter's global":  {tinyModule{judge: code(opI64Const, 9, opGlobalSet, 0)}.bytes(), "global 0 does not exist"},
		"SIMD":            {tinyModule{judge: code(0xfd, 0x0c)}.bytes(), "unsupported instruction 0xfd"},
		"tail call":       {tinyModule{judge: code(0x12, tinyJudge)}.bytes(), "unsupported instruction 0x12"},
		"wrong types":     {tinyModule{judge: code(opI32Add)}.bytes(), "does not compile"},
		"endless start":   {tinyModule{onStart: forever()}.bytes(), "could not start: ran out of fuel"},
		"no subscription": {tinyModule{manifest: []byte{}}.bytes(), "subscribes to no action"},
		"unknown action":  {tinyModule{manifest: abi.Manifest{Actions: []abi.Action{"spawn"}}.Append(nil)}.bytes(), `subscribes to "spawn"`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Load(t.Context(), Config{Name: "test.wasm", Binary: c.module})
			wantError(t, err, "policy test.wasm: ")
			wantError(t, err, c.want)
		})
	}
}

func TestGuardRefusesSettings(t *testing.T) {
	_, err := Load(t.Context(), Config{Binary: guardGuest(t), CacheDir: cacheDir(), Settings: map[string][]string{"allow": {"x"}}})
	wantError(t, err, `unknown setting "allow"`)
}

func TestCloseWaitsForDecisionsAndEndsWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, req := mustLoad(t, Config{Binary: tinyModule{}.bytes()}), sdk.Command("ls")
		var busy []*instance
		for range poolSize() {
			in, err := p.pool.get(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			busy = append(busy, in)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := p.Judge(ctx, req); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with every instance busy: %v", err)
		}

		closed := make(chan error, 1)
		go func() { closed <- p.Close() }()
		for _, in := range busy {
			if synctest.Wait(); len(closed) > 0 {
				t.Fatal("closed under a decision")
			}
			p.pool.put(in)
		}
		if err := <-closed; err != nil {
			t.Error(err)
		}
		_, err := p.Judge(t.Context(), req)
		wantError(t, err, "is closed")
	})
}

func BenchmarkDecision(b *testing.B) {
	push, visit := sdk.Command("git", "push", "origin", "main"), &abi.Request{
		Action: abi.HTTPRequest, Port: 3000, Service: "web", Method: "GET", Path: "/assets/app.js", Client: "192.0.2.1",
		Headers: "Accept: */*\nAccept-Encoding: gzip, br\nReferer: https://web.example.com/\nUser-Agent: Mozilla/5.0 (X11; Linux x86_64)\nX-Key: sesame\n",
	}
	push.Actor, push.Role, push.Team, push.Box = "builder", "agent", "default", "b7k2m9x4"
	visit.Team, visit.Box = push.Team, push.Box
	for _, c := range []struct {
		name   string
		module []byte
		req    *abi.Request
	}{{"empty", tinyModule{}.bytes(), push}, {"guard", guardGuest(b), push}, {"header", faultyGuest(b), visit}} {
		b.Run(c.name, func(b *testing.B) {
			p := mustLoad(b, Config{Binary: c.module})
			b.ReportAllocs()
			for b.Loop() {
				if v, err := p.Judge(b.Context(), c.req); err != nil || v.Decision != abi.Allow {
					b.Fatal(v, err)
				}
			}
		})
	}
}

func BenchmarkFault(b *testing.B) {
	const megabyte = 1 << 20
	faulty := mustLoad(b, Config{Binary: faultyGuest(b)})
	tiny := func(judge []byte) *Policy { return mustLoad(b, Config{Binary: tinyModule{judge: judge}.bytes()}) }
	for name, p := range map[string]*Policy{
		"spin": faulty, "doze": faulty, "hoard": faulty, "flood": faulty, "drip": faulty, "churn": faulty,
		"loop":        tiny(forever()),
		"division":    tiny(endlessDivision()),
		"recursion":   tiny(join(i32(0), code(opCall, tinyJudge, opDrop))),
		"bulk memory": tiny(forever(i32(0), i32(0), i32(megabyte), code(opExtended, opMemoryFill, 0))),
		"host calls":  tiny(forever(i32(0), i32(1), code(opCall, tinyRandom, opDrop))),
		"randomness":  tiny(forever(i32(0), i32(megabyte), code(opCall, tinyRandom, opDrop))),
		"store calls": tiny(forever(i32(0), i32(1), code(opCall, tinyDelete))),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := p.Judge(b.Context(), sdk.Command(name)); err == nil {
					b.Fatal("no fault")
				}
			}
		})
	}
}

// BenchmarkLoad has a first load and a cached one take turns.
func BenchmarkLoad(b *testing.B) {
	module := guardGuest(b)
	var first, cached time.Duration
	for b.Loop() {
		cfg := Config{Binary: module, CacheDir: b.TempDir()}
		for _, total := range []*time.Duration{&first, &cached} {
			runtime.GC()
			start := time.Now()
			p, err := Load(b.Context(), cfg)
			*total += time.Since(start)
			must(b, err)
			must(b, p.Close())
		}
	}
	b.ReportMetric(first.Seconds()*1000/float64(b.N), "first-ms")
	b.ReportMetric(cached.Seconds()*1000/float64(b.N), "cached-ms")
	b.ReportMetric(float64(first)/float64(cached), "first/cached")
}
