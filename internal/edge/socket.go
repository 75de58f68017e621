package edge

import (
	"io"
	"net"

	"github.com/boxgate/boxgate/internal/rawsock"
)

// smallBuffer is what a tunnel holds for a connection that does its own buffering, as TLS does.
const smallBuffer = 4 << 10

// A socket is a TCP connection whose reads and writes are raw.
type socket struct {
	*rawsock.Conn
	tcp *net.TCPConn
}

// asSocket returns any other kind of connection as it is.
func asSocket(conn net.Conn) net.Conn {
	if tcp, ok := conn.(*net.TCPConn); ok {
		return &socket{rawsock.Wrap(tcp).(*rawsock.Conn), tcp}
	}
	return conn
}

func (s *socket) CloseWrite() error { return s.tcp.CloseWrite() }

func closeWrite(conn net.Conn) {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite() // the peer may have gone already
	}
}

// reset closes the TCP connection under conn with an error for the peer.
func reset(conn net.Conn) {
	if wrapper, ok := conn.(interface{ NetConn() net.Conn }); ok {
		reset(wrapper.NetConn())
	} else if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	conn.Close()
}

// sendFunc makes a function an [io.Writer].
type sendFunc func([]byte) error

func (send sendFunc) Write(p []byte) (int, error) { return len(p), send(p) }

func forwardBuffered(conn net.Conn, send sendFunc) {
	_, _ = io.CopyBuffer(send, struct{ io.Reader }{conn}, make([]byte, smallBuffer))
}
