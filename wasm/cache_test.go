package wasm

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/boxgate/boxgate/policies/abi"
	"github.com/boxgate/boxgate/policies/sdk"
)

// loadThrough loads a module with a cache, and returns its entry there.
func loadThrough(t *testing.T, cacheDir, reason string) string {
	t.Helper()
	p, err := Load(t.Context(), Config{Binary: denying(reason), CacheDir: cacheDir})
	must(t, err)
	if v := wantDecision(t, p, sdk.Command("ls"), abi.Deny); v.Reason != reason {
		t.Errorf("got %q, want %q", v.Reason, reason)
	}
	must(t, p.Close())
	return string(cacheEntryFor(cacheDir, denying(reason)))
}

func TestABrokenCacheStopsNoLoad(t *testing.T) {
	dir := t.TempDir()
	for _, pattern := range []string{"metered.wasm", "*/*"} {
		files, _ := filepath.Glob(filepath.Join(loadThrough(t, dir, "a"), pattern))
		if len(files) == 0 {
			t.Fatalf("the entry has no %s", pattern)
		}
		for _, file := range files {
			must(t, os.Truncate(file, 20))
		}
		loadThrough(t, dir, "a")
	}
	loadThrough(t, os.DevNull, "a")
}

func TestTheCacheDropsWhatIsNotUsed(t *testing.T) {
	dir := t.TempDir()
	stale, used, foreign := loadThrough(t, dir, "stale"), loadThrough(t, dir, "used"), filepath.Join(dir, "notes")
	must(t, os.Mkdir(foreign, 0o700))
	for _, path := range []string{stale, used, foreign} {
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-maxCacheAge-time.Hour)))
	}
	loadThrough(t, dir, "used")
	loadThrough(t, dir, "new")
	for path, want := range map[string]bool{stale: false, used: true, foreign: true} {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: %v", path, err)
		}
	}
	for i := range maxCacheEntries {
		loadThrough(t, dir, strconv.Itoa(i))
	}
	if children, _ := os.ReadDir(dir); len(children) != maxCacheEntries+1 {
		t.Errorf("it has %d children", len(children))
	}
}
