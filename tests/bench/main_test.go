// Package bench measures boxgate beside its peers. In each comparison the
// contenders take turns, so that whatever else happens on the machine meets all of them.
package bench

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/boxgate/boxgate/tests/rig"
)

type JSON = rig.JSON

func TestMain(m *testing.M) { rig.Main(m) }

func withGuard() rig.Options { return rig.Options{Boxgate: "policy " + rig.Bin("policies/guard.wasm")} }

func quantile(samples []float64, q float64) float64 {
	return slices.Sorted(slices.Values(samples))[int(q*float64(len(samples)))]
}

func median(samples []float64) float64 { return quantile(samples, 0.5) }

// milliseconds times do.
func milliseconds(do func()) float64 {
	began := time.Now()
	do()
	return time.Since(began).Seconds() * 1000
}

// report prints a line of results. Go's own line could not say what was compared.
func report(b *testing.B, format string, args ...any) {
	b.ReportMetric(0, "ns/op")
	fmt.Printf("  "+format+"\n", args...)
}

func output(b *testing.B, cmd *exec.Cmd) string {
	b.Helper()
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	rig.Check(b, cmd.Start())
	defer time.AfterFunc(rig.Patience, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); err != nil {
		b.Fatalf("%v: %v\n%s", cmd, err, &out)
	}
	return out.String()
}

// daemon runs a program until the benchmark ends, and returns its process id.
func daemon(b *testing.B, cmd *exec.Cmd) int {
	b.Helper()
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Setpgid: true}
	rig.Check(b, cmd.Start())
	b.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	return cmd.Process.Pid
}

func write(b *testing.B, path, content string) string {
	b.Helper()
	rig.Check(b, os.WriteFile(path, []byte(content), 0o644))
	return path
}
