// Package policydev is what the author of a policy does with no gateway running:
// start a project, build it, and try the module on actions.
package policydev

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/policies"
)

// The template's names end in .txt, or Go would take it for a module of its own.
//
//go:embed all:template
var template embed.FS

// Scaffold writes a Go project into dir. If any of its files is there already, it writes nothing.
func Scaffold(dir string) error {
	files := map[string][]byte{}
	err := errors.Join(
		collect(files, template, func(name string) string {
			return filepath.Join(dir, strings.TrimSuffix(strings.TrimPrefix(name, "template/"), ".txt"))
		}),
		collect(files, policies.Sources, func(name string) string {
			if strings.HasSuffix(name, "_test.go") {
				return ""
			}
			return filepath.Join(dir, "sdk", "policies", name)
		}),
	)
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists, so nothing was written; name a new directory", path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for path, content := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// collect adds each file of source under the path that place gives it, if it gives one.
func collect(files map[string][]byte, source fs.FS, place func(name string) string) error {
	return fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if path := place(name); err == nil && !entry.IsDir() && path != "" {
			files[path], err = fs.ReadFile(source, name)
		}
		return err
	})
}
