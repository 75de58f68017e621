package boxd

import (
	"context"
	"errors"
	"net"
	"strconv"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

// ProxyAddress is the proxy's host and port.
func ProxyAddress() string { return "127.0.0.1:" + strconv.Itoa(wire.ProxyPort) }

// serveProxy hands each connection to the gateway, which is the proxy.
func (d *Daemon) serveProxy(listener *net.TCPListener) {
	for slots := make(chan struct{}, wire.MaxEgress); ; {
		slots <- struct{}{}
		conn, err := listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		go func() {
			defer func() { <-slots }()
			if err != nil {
				time.Sleep(retryEvery) // out of descriptors, for now
				return
			}
			d.handOver(conn)
		}()
	}
}

// handOver returns when the gateway has finished with the connection.
func (d *Daemon) handOver(conn *net.TCPConn) {
	defer conn.Close()
	_ = d.insist(func(session wire.Session) (done bool) { // the client sees its connection close
		stream, err := wire.Egress.Open(context.Background(), session, wire.None{})
		if err != nil {
			return false
		}
		defer stream.Close()
		if stream.SendFile(conn) != nil {
			return false
		}
		conn.Close()
		_, _ = wire.Egress.Reply(stream)
		return true
	})
}

func (d *Daemon) blame(_ *wire.Stream, refused wire.EgressDenial) (wire.None, error) {
	d.processes.blame(d.Host.TagAt(refused.Port), refused.Denial)
	return wire.None{}, nil
}
