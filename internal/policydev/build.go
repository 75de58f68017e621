package policydev

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
)

// ModuleName returns the name of the module that the project in dir builds.
func ModuleName(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	return filepath.Base(dir) + ".wasm", err
}

// WithModule calls use with the file of target, which is a module or a Go project. A
// project is built aside, so that a gateway that follows its module is not given a draft.
func WithModule(ctx context.Context, target string, use func(file string) error) error {
	info, err := os.Stat(target)
	if err != nil {
		return err
	} else if !info.IsDir() {
		return use(target)
	}
	name, err := ModuleName(target)
	if err != nil {
		return err
	}
	aside, err := os.MkdirTemp("", "boxgate-policy-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(aside)
	file, err := filepath.Abs(filepath.Join(aside, name))
	if err != nil {
		return err
	}
	if err := compile(ctx, target, file); err != nil {
		return err
	}
	return use(file)
}

func compile(ctx context.Context, dir, file string) error {
	if entries, err := os.ReadDir(dir); err == nil && !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == ".go" }) {
		return fmt.Errorf("%s has no Go files; name a project or a .wasm file, or start one with: boxgate policy new", dir)
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-ldflags=-s", "-o", file)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
	output, err := cmd.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("building a policy needs Go on PATH: https://go.dev/dl/")
	} else if err != nil {
		return fmt.Errorf("go build in %s: %w\n%s", dir, err, bytes.TrimSpace(output))
	}
	return nil
}

// Build builds the project in dir. If the module loads with the settings, it replaces file in one step.
func Build(ctx context.Context, dir, file string, settings Settings, log *slog.Logger) error {
	return WithModule(ctx, dir, func(built string) error {
		trial, err := Open(ctx, OneModule(built, settings), log)
		if err != nil {
			return err
		}
		binary, err := os.ReadFile(built)
		if err := errors.Join(err, trial.Close()); err != nil {
			return err
		}
		return renameio.WriteFile(file, binary, 0o644)
	})
}
