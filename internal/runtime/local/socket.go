package local

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

const socketName = "gateway.sock"

func socketDir(dataDir string) string { return filepath.Join(dataDir, "run", "boxd") }

// Listen implements [box.Runtime]. The caller must be the only user of the data directory.
func (r *Runtime) Listen(greet func(wire.Session)) (stop func() error, err error) {
	return listen(socketDir(r.DataDir), greet)
}

func listen(dir string, greet func(wire.Session)) (stop func() error, err error) {
	// The directory is made once and stays: running boxes hold on to it. On the
	// host the private directory above it keeps other users out.
	path := filepath.Join(dir, socketName)
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o711), os.RemoveAll(path)); err != nil {
		return nil, err
	}
	opened, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	// A socket's path may have 108 bytes, and the directory's may have more.
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", opened.Fd(), socketName)})
	if err != nil {
		return nil, fmt.Errorf("listening on %s: %w", path, err)
	}
	listener.SetUnlinkOnClose(false)
	if err := os.Chmod(path, 0o666); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	go func() {
		for {
			conn, err := listener.AcceptUnix()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil:
				time.Sleep(100 * time.Millisecond) // out of descriptors, for now
			default:
				go greet(wire.NewUnixSession(conn))
			}
		}
	}()
	return listener.Close, nil
}
