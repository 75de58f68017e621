// Package direct runs a box in a directory of this machine, as the user and not
// isolated. Its boxd is a part of the calling process, and its commands end with that.
package direct

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/boxd"
	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/tree"
)

// A Runtime owns no files, so it archives and destroys none.
type Runtime struct {
	// Scratch is a private directory for the files that the gateway's own commands make.
	Scratch string

	greet func(wire.Session)
}

// Listen implements [box.Runtime].
func (r *Runtime) Listen(greet func(wire.Session)) (stop func() error, _ error) {
	r.greet = greet
	return func() error { return nil }, nil
}

// Start implements [box.Runtime].
func (r *Runtime) Start(_ context.Context, spec box.Spec) (box.Instance, error) {
	if err := os.MkdirAll(r.Scratch, 0o700); err != nil {
		return nil, err
	}
	EndScript(spec.ID) // the commands of a server that was killed
	ctx, end := context.WithCancel(context.Background())
	i := &instance{host: newHost(spec.ID), end: end, exited: make(chan struct{})}
	daemon := boxd.New(boxd.Config{
		Box: spec.ID, Secret: spec.Secret, Root: spec.Root, Env: r.environment(spec.Root), Host: i.host, Fenced: true,
		Capabilities: []wire.Capability{wire.CanExposePorts, wire.CanPassSockets, wire.CanUseTools},
	})
	go func() {
		defer close(i.exited)
		i.err = daemon.Run(ctx, r.dial)
		i.host.close()
	}()
	return i, nil
}

// environment is the user's own, less what would lead a command to a gateway or out of the workspace.
func (r *Runtime) environment(root string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "BOXGATE_") || strings.HasPrefix(name, "TCB_SANDBOX_") ||
			slices.Contains([]string{"PWD", "OLDPWD", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_CEILING_DIRECTORIES"}, name)
	})
	// Git would otherwise take a workspace without a repository for a part of one above it.
	return append(env, "GIT_CEILING_DIRECTORIES="+filepath.Dir(root), "BOXGATE_SCRATCH="+r.Scratch)
}

func (r *Runtime) dial() (wire.Session, error) {
	near, far, err := wire.SocketPair()
	if err != nil {
		return nil, err
	}
	defer far.Close()
	other, err := net.FileConn(far)
	if err != nil {
		return nil, errors.Join(err, near.Close())
	}
	go r.greet(wire.NewUnixSession(other.(*net.UnixConn)))
	return wire.NewUnixSession(near.(*net.UnixConn)), nil
}

// ChecksSpawns implements [box.Runtime].
func (*Runtime) ChecksSpawns() bool { return false }

// OwnerOf implements [box.Runtime].
func (*Runtime) OwnerOf(string) tree.Owner { return tree.Owner{UID: os.Geteuid(), GID: os.Getegid()} }

// Adopt implements [box.Runtime].
func (*Runtime) Adopt(string) box.Instance { return nil }

// Archive implements [box.Runtime].
func (*Runtime) Archive(context.Context, string) error { return nil }

// Destroy implements [box.Runtime].
func (*Runtime) Destroy(string) error { return nil }

type instance struct {
	host   *host
	end    context.CancelFunc
	exited chan struct{}
	err    error // set before exited is closed
}

func (*instance) Freeze() error             { return errors.ErrUnsupported }
func (*instance) Thaw() error               { return errors.ErrUnsupported }
func (*instance) Limits() box.Limits        { return box.Limits{} }
func (*instance) MemoryKills() int          { return 0 }
func (i *instance) Exited() <-chan struct{} { return i.exited }
func (i *instance) Err() error              { return i.err }

func (i *instance) Kill() error {
	i.end()
	<-i.exited
	return nil
}

// Release ends the instance, since no later gateway could pick it up.
func (i *instance) Release() { _ = i.Kill() }
