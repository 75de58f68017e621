// Package wire is the protocol between the gateway and a box's daemon.
//
// boxd dials the gateway, which gives both sides a [Session]. Either side may
// then open streams, and each stream carries one call of an [Op]. Neither side
// trusts the other: frames are bounded in size, and calls in time.
package wire

import (
	"context"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"
)

// A Session carries independent streams between the gateway and one boxd.
type Session interface {
	// Open starts a stream that the other side will accept.
	Open(ctx context.Context) (net.Conn, error)
	// Accept waits for a stream that the other side opened. An error ends the session.
	Accept() (net.Conn, error)
	Close() error
}

// NewUnixSession makes a session of a connection on one machine. Each stream is
// a socket pair with one end passed over conn, so the kernel does the
// multiplexing and the flow control.
func NewUnixSession(conn *net.UnixConn) Session { return unixSession{conn} }

type unixSession struct{ *net.UnixConn }

func (s unixSession) Open(context.Context) (net.Conn, error) {
	near, far, err := SocketPair()
	if err != nil {
		return nil, err
	}
	defer far.Close()
	_ = s.SetWriteDeadline(time.Now().Add(frameTimeout)) // the write reports a closed session
	if err := sendFile(s.UnixConn, far); err != nil {
		near.Close()
		return nil, err
	}
	return near, nil
}

func (s unixSession) Accept() (net.Conn, error) { return asConn(receiveFile(s.UnixConn)) }

// SocketPair returns a connection and, as a file to hand on, its other end.
func SocketPair() (net.Conn, *os.File, error) {
	fds, err := socketPair()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	far := os.NewFile(uintptr(fds[1]), "socket")
	near, err := asConn(os.NewFile(uintptr(fds[0]), "socket"), nil)
	if err != nil {
		far.Close()
		return nil, nil, err
	}
	return near, far, nil
}

// socketPair holds ForkLock because macOS has no SOCK_CLOEXEC.
func socketPair() ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	return fds, err
}

// asConn consumes a file that must be a socket.
func asConn(f *os.File, err error) (net.Conn, error) {
	if err != nil {
		return nil, err
	}
	defer f.Close()
	conn, err := net.FileConn(f)
	if err != nil {
		return nil, fmt.Errorf("the peer passed a file that is not a socket: %w", err)
	}
	return conn, nil
}
