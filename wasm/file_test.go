package wasm

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/boxgate/boxgate/policies/abi"
	"github.com/boxgate/boxgate/policies/sdk"
)

func denying(reason string) []byte { return tinyModule{verdict: sdk.Deny(reason).Append(nil)}.bytes() }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustWatch(t *testing.T, module []byte, cfg Config) (f *File, path string) {
	t.Helper()
	path, cfg.Name = filepath.Join(t.TempDir(), "test.wasm"), "test.wasm"
	must(t, os.WriteFile(path, module, 0o600))
	f, err := Watch(t.Context(), path, cfg)
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	return f, path
}

func TestAFileIsFollowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		f, path := mustWatch(t, denying("first"), Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		write := func(path string, module []byte) { must(t, os.WriteFile(path, module, 0o600)) }
		link := func(reason string) {
			write(path+reason, denying(reason))
			must(t, os.Symlink(path+reason, path+".new"))
			must(t, os.Rename(path+".new", path))
		}
		for _, step := range []struct {
			change          func()
			reason, failure string
		}{
			{func() { write(path, denying("in place")) }, "in place", ""},
			{func() { write(path+".new", denying("renamed")); must(t, os.Rename(path+".new", path)) }, "renamed", ""},
			{func() { write(path, []byte("oops")) }, "renamed", "not a WebAssembly module"},
			{func() { must(t, os.Truncate(path, maxFileSize+1)) }, "renamed", "over 64 MiB"},
			{func() { must(t, os.Remove(path)) }, "renamed", "no such file"},
			{func() { write(path, denying("renamed")) }, "renamed", ""},
			{func() { link("a") }, "a", ""},
			{func() { link("b") }, "b", ""},
			{func() {
				module := denying("slow")
				for size := range module {
					write(path, module[:size+1])
					time.Sleep(pollInterval / 2)
				}
			}, "slow", ""},
		} {
			step.change()
			time.Sleep(3 * pollInterval)
			synctest.Wait()
			if v, err := f.Judge(t.Context(), sdk.Command("ls")); err != nil || v.Reason != step.reason {
				t.Errorf("got %+v, %v; want %q", v, err, step.reason)
			}
			if _, _, failure := f.Status(); step.failure == "" {
				must(t, failure)
			} else {
				wantError(t, failure, step.failure)
				wantError(t, f.Refresh(t.Context()), step.failure)
			}
		}
		if text := log.String(); strings.Count(text, "level=ERROR") != 3 || strings.Count(text, "policy replaced") != 5 {
			t.Errorf("the log:\n%s", text)
		}
	})
}

func TestWatchNeedsAModuleToStartWith(t *testing.T) {
	_, err := Watch(t.Context(), t.TempDir(), Config{Name: "test.wasm"})
	wantError(t, err, "is not a file")
}

func TestEveryDecisionDuringSwapsIsAModules(t *testing.T) {
	f, path := mustWatch(t, denying("first"), Config{})
	var done atomic.Bool
	var judges sync.WaitGroup
	defer judges.Wait()
	defer done.Store(true)
	for range 16 {
		judges.Go(func() {
			for req := sdk.Command("ls"); !done.Load(); runtime.Gosched() {
				if v, err := f.Judge(t.Context(), req); err != nil || v.Decision != abi.Deny {
					t.Errorf("got %+v, %v", v, err)
					return
				}
			}
		})
	}
	for i := range 50 {
		must(t, os.WriteFile(path, denying(strconv.Itoa(i)), 0o600))
		must(t, f.Refresh(t.Context()))
	}
}

func TestAFileAllowsWhatItsModuleNoLongerSubscribesTo(t *testing.T) {
	f, path := mustWatch(t, denying("first"), Config{})
	egressOnly := tinyModule{judge: code(opUnreachable), manifest: abi.Manifest{Actions: []abi.Action{abi.NetworkEgress}}.Append(nil)}
	must(t, os.WriteFile(path, egressOnly.bytes(), 0o600))
	must(t, f.Refresh(t.Context()))
	if v, err := f.Judge(t.Context(), sdk.Command("ls")); err != nil || v.Decision != abi.Allow || f.Subscribes(abi.ProcessSpawn) {
		t.Errorf("got %+v, %v", v, err)
	}
}
