package bench

import (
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
	report(b, "checked %.0f ms, unchecked %.0f ms: %.3f times (%.2f to %.2f)", median(with), median(without), median(ratios), quantile(ratios, 0.1), quantile(ratios, 0.9))
}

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

func BenchmarkProxyPolicy(b *testing.B) {
	f := newField(b, false)
	judged := rig.Start(b, rig.Options{Boxgate: "policy " + rig.Bin("policies/ratelimit.wasm") + " {\nhttpRequest 1000000 1s\n}"})
	limited, listener := boxgate(judged, "with ratelimit.wasm", 3001)
	f.serveFiles(listener)
	f.contenders[1] = limited
	f.race("requests", "p99", f.wrk("/small"))
}
