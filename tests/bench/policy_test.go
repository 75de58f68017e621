package bench

import (
	"net"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

// besideUnchecked times a script in a box with guard.wasm and in one with no check of spawns, in turns.
func besideUnchecked(b *testing.B, mounts string, turns int, prepare, script string) {
	options := withGuard()
	options.Runtime = mounts
	checked := rig.Start(b, options).NewBox(nil)
	options.Runtime += "spawn_check off"
	unchecked := rig.Start(b, options).NewBox(nil)
	var with, without, ratios []float64
	for turn := range turns {
		for _, box := range []rig.Box{checked, unchecked} {
			box.Sh(prepare)
		}
		with = append(with, milliseconds(func() { checked.Sh(script) }))
		without = append(without, milliseconds(func() { unchecked.Sh(script) }))
		ratios = append(ratios, with[turn]/without[turn])
	}
	report(b, "checked %.1f ms, unchecked %.1f ms: %.3f times (%.2f to %.2f)", median(with), median(without), median(ratios), quantile(ratios, 0.1), quantile(ratios, 0.9))
}

func BenchmarkSpawnOne(b *testing.B) { besideUnchecked(b, "", 300, "sleep 0.01", "/bin/echo x") }

func BenchmarkSpawnLoop(b *testing.B) {
	besideUnchecked(b, "", 15, "true", "for ((i = 0; i < 1000; i++)); do /bin/true; done")
}

func BenchmarkSpawnGoBuild(b *testing.B) {
	besideUnchecked(b, rig.Mount(b, "go"), 5, "go clean -cache", "CGO_ENABLED=0 go build encoding/json")
}

// Small files make for many short programs: a shell, the driver, the compiler and the assembler for each.
func BenchmarkSpawnMake(b *testing.B) {
	rig.Need(b, "gcc")
	besideUnchecked(b, "", 11, `rm -f *.o; for i in $(seq 60); do printf '#include <stdio.h>\nvoid f%d(void) { puts("x"); }\n' $i > $i.c; done
		printf 'all.so: $(patsubst %%.c,%%.o,$(wildcard *.c))\n\tgcc -shared -o $@ $^\n%%.o: %%.c\n\tgcc -O2 -fPIC -c $< && touch $@\n' > Makefile`, "make -j2")
}

// Each gateway is a process of its own. The second, with no policy either, shows the noise.
func BenchmarkProxyPolicy(b *testing.B) {
	f := newField(b, false)
	f.contenders = f.contenders[:1]
	var listeners []net.Listener
	for i, c := range [][2]string{
		{"with no policy", ""},
		{"with a header checked", "policy " + rig.BuildPolicy(b, "./wasm/testdata/faulty")},
		{"with ratelimit.wasm", "policy " + rig.Bin("policies/ratelimit.wasm") + " {\nhttpRequest 1000000 1s\n}"},
	} {
		judged, listener := boxgate(rig.Start(b, rig.Options{Boxgate: c[1]}), c[0], 3001+i)
		f.contenders, listeners = append(f.contenders, judged), append(listeners, listener)
	}
	f.serveFiles(listeners...)
	f.race("requests", "p99", f.wrk("/small", "--header=X-Key: sesame"))
}
