package wasm

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/google/renameio/v2"
)

// An entry of the cache goes when it has not been used for long, or when too many others have since.
const (
	maxCacheAge     = 30 * 24 * time.Hour
	maxCacheEntries = 32
)

//go:embed *.go
var sources embed.FS

// meterVersion changes with this package, so that no module runs with an older meter.
var meterVersion = sync.OnceValue(func() []byte {
	hash := sha256.New()
	files, _ := sources.ReadDir(".") // what is embedded can always be read
	for _, file := range files {
		text, _ := sources.ReadFile(file.Name())
		hash.Write(text)
	}
	return hash.Sum(nil)
})

// A cacheEntry is the directory that has a module in its metered form, and wazero's code for that.
type cacheEntry string

func cacheEntryFor(cacheDir string, module []byte) cacheEntry {
	hash := sha256.New()
	hash.Write(meterVersion())
	hash.Write(module)
	return cacheEntry(filepath.Join(cacheDir, hex.EncodeToString(hash.Sum(nil))))
}

// metered is [meter], done once.
func (dir cacheEntry) metered(module []byte) ([]byte, error) {
	file := filepath.Join(string(dir), "metered.wasm")
	if metered, err := os.ReadFile(file); err == nil {
		_ = os.Chtimes(string(dir), time.Time{}, time.Now()) // at worst it is pruned early
		return metered, nil
	}
	metered, err := meter(module)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return nil, err
	}
	pruneCache(filepath.Dir(string(dir)))
	return metered, renameio.WriteFile(file, metered, 0o600)
}

// discard does its best, since a cache is never a reason to fail.
func (dir cacheEntry) discard() { _ = os.RemoveAll(string(dir)) }

func pruneCache(cacheDir string) {
	var entries []fs.FileInfo
	children, _ := os.ReadDir(cacheDir)
	for _, child := range children {
		key, nameErr := hex.DecodeString(child.Name())
		if info, err := child.Info(); err == nil && nameErr == nil && len(key) == sha256.Size {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, entry := range entries {
		if i >= maxCacheEntries || time.Since(entry.ModTime()) > maxCacheAge {
			cacheEntry(filepath.Join(cacheDir, entry.Name())).discard()
		}
	}
}
