package caddymodule

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/runtime/local"
)

// The least that a box can start with.
const (
	minMemory    = 32 << 20
	minCPUs      = 0.01
	minProcesses = 32
)

// Runtime says how boxes are run. A change applies to boxes that start after it.
type Runtime struct {
	// Name is the kind of runtime. Default: local, which uses Linux namespaces.
	Name string `json:"name,omitempty"`

	// Mounts are toolchains of the host that each box sees read-only.
	Mounts []local.Toolchain `json:"mounts,omitempty"`

	// Memory limits a box, in bytes, where cgroup v2 is delegated. Default: 4 GiB
	Memory int64 `json:"memory,omitempty"`

	// CPUs limits a box's processor time, where cgroup v2 is delegated. Default: no limit
	CPUs float64 `json:"cpus,omitempty"`

	// Processes limits a box's processes and threads together, on every host. Default: 4096
	Processes int `json:"processes,omitempty"`

	// SpawnCheck has the policies judge each program that starts in a box. Default: true
	SpawnCheck *bool `json:"spawn_check,omitempty"`
}

func (r *Runtime) check() error {
	switch {
	case r.Name != "" && r.Name != "local":
		return fmt.Errorf("runtime %q is not one that this version has", r.Name)
	case r.Memory != 0 && r.Memory < minMemory:
		return errors.New("a box needs memory of at least 32MiB")
	case r.CPUs != 0 && !(r.CPUs >= minCPUs && r.CPUs < 1<<16):
		return errors.New("a box needs cpus of at least 0.01")
	case r.Processes != 0 && r.Processes < minProcesses:
		return fmt.Errorf("a box needs at least %d processes, since threads count too", minProcesses)
	}
	return nil
}

func (r *Runtime) provision(dataDir string) (*local.Runtime, error) {
	r = cmp.Or(r, &Runtime{})
	if err := r.check(); err != nil {
		return nil, err
	}
	return local.New(local.Config{DataDir: dataDir, Toolchains: r.Mounts, SpawnCheck: r.SpawnCheck == nil || *r.SpawnCheck, Limits: box.Limits{
		MemoryBytes: cmp.Or(r.Memory, 4<<30),
		CPUs:        r.CPUs,
		Processes:   cmp.Or(r.Processes, 4096),
	}})
}
