package caddymodule

import (
	"encoding/json"
	"errors"

	"github.com/caddyserver/caddy/v2"

	"github.com/boxgate/boxgate/internal/policyset"
	"github.com/boxgate/boxgate/wasm"
)

// modules holds each policy's file, with its store, for as long as a configuration uses it unchanged.
var modules = caddy.NewUsagePool()

type watchedFile struct{ *wasm.File }

func (f watchedFile) Destruct() error { return f.Close() }

// openModule implements [policyset.Opener].
func (a *App) openModule(name string, m policyset.Module) (*wasm.File, error) {
	config, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	key := name + string(config)
	value, reused, err := modules.LoadOrNew(key, func() (caddy.Destructor, error) {
		file, err := m.Watch(a.ctx, name, lastingLog())
		return watchedFile{file}, err
	})
	if err != nil {
		return nil, err
	}
	a.moduleKeys = append(a.moduleKeys, key)
	file := value.(watchedFile).File
	if reused { // whoever reloads expects the file as it is now, or an error
		err = file.Refresh(a.ctx)
	}
	return file, err
}

func (a *App) releaseModules() (err error) {
	for _, key := range a.moduleKeys {
		_, deleteErr := modules.Delete(key)
		err = errors.Join(err, deleteErr)
	}
	return err
}
