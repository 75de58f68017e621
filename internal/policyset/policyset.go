// Package policyset is the operator's policies and rules as they are configured,
// for the gateway and the command line to load alike.
package policyset

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/boxgate/boxgate/internal/guard"
	"github.com/boxgate/boxgate/wasm"
)

// Config is the part of the app's JSON that says what boxes may do.
type Config struct {
	// Policies are asked about the actions that they subscribe to. The strictest verdict wins.
	Policies []Module `json:"policies,omitempty"`

	// Spawn is the rules for the programs that boxes start. Default: all are allowed.
	Spawn []Rule `json:"spawn,omitempty"`

	// Egress is the rules for where boxes connect to. Default: every public address is allowed.
	Egress []Rule `json:"egress,omitempty"`
}

// A Module is a policy in WebAssembly.
type Module struct {
	// File is the module's path. Its base name is the policy's name.
	File string `json:"file"`

	// Audit has its verdicts recorded, and not enforced.
	Audit bool `json:"audit,omitempty"`

	// Settings are given to the module as it starts.
	Settings map[string][]string `json:"settings,omitempty"`

	// Fuel bounds the work of one decision. Default: 250 million
	Fuel int64 `json:"fuel,omitempty"`

	// Memory bounds each instance of the module, in bytes. Default: 64 MiB
	Memory int64 `json:"memory,omitempty"`
}

// An Opener loads a module under a name. Whoever gives it closes what it has opened.
type Opener func(name string, m Module) (*wasm.File, error)

// Load returns the rules, as one policy, and then the modules.
func (c Config) Load(open Opener) (guard.Config, error) {
	loaded, err := c.loadRules()
	if err != nil {
		return loaded, err
	}
	uses := map[string]int{guard.RulesName: 1}
	for _, m := range c.Policies {
		name := filepath.Base(m.File)
		if uses[name]++; uses[name] > 1 {
			name = fmt.Sprint(name, "#", uses[name])
		}
		file, err := open(name, m)
		if err != nil {
			return loaded, err
		}
		loaded.Policies = append(loaded.Policies, guard.Installed{Policy: file, Audit: m.Audit})
	}
	return loaded, nil
}

// Loaded is policies that their one user must close.
type Loaded struct {
	guard.Config
	files []*wasm.File
}

// Open is [Config.Load] for a configuration that is never reloaded. log gets what the policies print.
func (c Config) Open(ctx context.Context, log *slog.Logger) (*Loaded, error) {
	var l Loaded
	var err error
	l.Config, err = c.Load(func(name string, m Module) (*wasm.File, error) {
		file, err := m.Watch(ctx, name, log)
		if err == nil {
			l.files = append(l.files, file)
		}
		return file, err
	})
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return &l, nil
}

// Close frees the policies.
func (l *Loaded) Close() (err error) {
	for _, file := range l.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

// Watch loads the module, and follows its file until it is closed.
func (m Module) Watch(ctx context.Context, name string, log *slog.Logger) (*wasm.File, error) {
	if m.File == "" {
		return nil, errors.New("a policy needs a file")
	}
	return wasm.Watch(ctx, m.File, wasm.Config{Name: name, Settings: m.Settings, Fuel: m.Fuel, Memory: m.Memory, CacheDir: cacheDir(), Logger: log})
}

// cacheDir is the user's own, so that validating as root leaves no file that the gateway cannot replace.
func cacheDir() string {
	base, err := os.UserCacheDir()
	dir := filepath.Join(base, "boxgate", "wasm")
	if err != nil || os.MkdirAll(dir, 0o700) != nil {
		return ""
	}
	return dir
}
