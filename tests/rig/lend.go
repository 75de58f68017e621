package rig

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/ident"
)

// Listen returns a socket that listens inside a box, so that a test can play
// the app there byte by byte. Freezing the box does not stop the test's side.
func (g *Gateway) Listen(b Box, address string) net.Listener {
	t := b.Client.T
	t.Helper()
	path := filepath.Join(g.shared, ident.New())
	meeting, err := net.Listen("unix", path)
	Check(t, err)
	defer meeting.Close()
	Check(t, os.Chmod(path, 0o666))
	b.Sh(fmt.Sprintf("app lend %q %q", address, path))
	conn, err := meeting.Accept()
	Check(t, err)
	defer conn.Close()
	socket, err := wire.NewStream(conn).ReceiveFile()
	Check(t, err)
	defer socket.Close()
	listener, err := net.FileListener(socket)
	Check(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// Serve answers a port of a box with handler, and returns the port's URL.
func (g *Gateway) Serve(b Box, port int, handler http.HandlerFunc) string {
	b.Client.T.Helper()
	server := &http.Server{Handler: handler, ReadHeaderTimeout: Patience}
	listener := g.Listen(b, fmt.Sprint("127.0.0.1:", port))
	go server.Serve(listener) //nolint:errcheck // it ends with the test
	b.Client.T.Cleanup(func() { server.Close() })
	return b.Declare(JSON{"port": port}).URL
}
