// Package version says which boxgate a binary was built from.
package version

import "runtime/debug"

const module = "github.com/boxgate/boxgate"

// String returns the module's version as the Go toolchain recorded it, also
// when boxgate is a dependency of the binary, as it is under xcaddy.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module {
				return m.Version
			}
		}
	}
	return "(devel)"
}
