// Package local runs boxes on the gateway's own machine, in Linux namespaces.
// It needs nothing installed, and works with or without root.
//
// Under the data directory it keeps:
//
//	boxes/<id>/            work, home and tmp, the instance's identity, and boxd's log
//	archives/<id>.tar.zst  a stopped box's work
//	run/boxd/gateway.sock  where each boxd dials in
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/hostpath"
	"github.com/boxgate/boxgate/internal/tree"
)

// Config is what the operator can set.
type Config struct {
	DataDir    string // absolute
	Toolchains []Toolchain
	Limits     box.Limits
	SpawnCheck bool // has each execve in a box judged
}

// Runtime implements [box.Runtime]. Its state is all on disk, so a new one can
// take over from another at any time.
type Runtime struct {
	Config
	boxd boxdCommand
}

// New checks the configuration, and changes nothing.
func New(cfg Config) (*Runtime, error) {
	for _, toolchain := range cfg.Toolchains {
		if err := toolchain.Check(); err != nil {
			return nil, err
		}
		if hostpath.Within(hostpath.Real(cfg.DataDir), hostpath.Real(toolchain.Dir)) {
			return nil, fmt.Errorf("mount %s lies in the data directory, which boxes must not see; move it elsewhere", toolchain.Dir)
		}
		if slices.ContainsFunc(cfg.privateDirs(), func(dir string) bool { return hostpath.Real(dir) == hostpath.Real(toolchain.Dir) }) {
			return nil, fmt.Errorf("mount %s is the gateway's home or working directory, which boxes must not see; name a directory inside it", toolchain.Dir)
		}
	}
	boxd, err := findBoxd()
	return &Runtime{Config: cfg, boxd: boxd}, err
}

func (r *Runtime) boxDir(id string) string { return filepath.Join(r.DataDir, "boxes", id) }

func (r *Runtime) archivePath(id string) string {
	return filepath.Join(r.DataDir, "archives", id+".tar.zst")
}

// ChecksSpawns implements [box.Runtime].
func (r *Runtime) ChecksSpawns() bool { return r.SpawnCheck }

// OwnerOf implements [box.Runtime].
func (*Runtime) OwnerOf(owner string) tree.Owner { return ownerOf(owner) }

// Start implements [box.Runtime].
func (r *Runtime) Start(ctx context.Context, spec box.Spec) (box.Instance, error) {
	return r.start(ctx, spec, socketDir(r.DataDir))
}

func (r *Runtime) start(ctx context.Context, spec box.Spec, socketDir string) (box.Instance, error) {
	owner := ownerOf(cmp.Or(spec.Owner, spec.ID))
	if err := r.makeFiles(ctx, spec, owner); err != nil {
		return nil, err
	}
	plan, err := r.plan(spec, socketDir)
	if err != nil {
		return nil, err
	}
	return r.launch(spec.ID, plan, owner)
}

// ownDirs returns where on the host the directories are that a box can write to.
func (r *Runtime) ownDirs(spec box.Spec) map[string]string {
	dir := r.boxDir(spec.ID)
	return map[string]string{workDir: cmp.Or(spec.Work, dir+"/work"), homeDir: cmp.Or(spec.Home, dir+"/home"), "/tmp": dir + "/tmp"}
}

func (r *Runtime) makeFiles(ctx context.Context, spec box.Spec, owner tree.Owner) error {
	dir := r.boxDir(spec.ID)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	work := filepath.Join(dir, "work")
	if _, err := os.Stat(work); spec.Restore != "" && spec.Work == "" && errors.Is(err, fs.ErrNotExist) {
		if err := tree.Unpack(ctx, r.archivePath(spec.Restore), work, owner); err != nil {
			return fmt.Errorf("restoring the files of box %s: %w", spec.Restore, err)
		}
	}
	// As at a boot: a stale lock or socket there would keep a service from starting.
	if err := tree.Remove(filepath.Join(dir, "tmp")); err != nil {
		return err
	}
	for _, path := range r.ownDirs(spec) {
		if err := os.Mkdir(path, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if err := os.Chown(path, owner.UID, owner.GID); err != nil {
			return err
		}
	}
	return nil
}

// Archive implements [box.Runtime].
func (r *Runtime) Archive(ctx context.Context, id string) error {
	// An archive has its name only once it is whole. After that /work may be half removed.
	if _, err := os.Stat(r.archivePath(id)); errors.Is(err, fs.ErrNotExist) {
		work := filepath.Join(r.boxDir(id), "work")
		err := errors.Join(os.MkdirAll(work, 0o700), os.MkdirAll(filepath.Dir(r.archivePath(id)), 0o700))
		if err != nil {
			return err
		}
		if err := tree.Pack(ctx, work, r.archivePath(id)); err != nil {
			return err
		}
	} else if err != nil {
		return err
	}
	return tree.Remove(r.boxDir(id))
}

// Destroy implements [box.Runtime].
func (r *Runtime) Destroy(id string) error {
	return errors.Join(tree.Remove(r.boxDir(id)), os.RemoveAll(r.archivePath(id)))
}
