package boxd

import (
	"io"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

const (
	connectTimeout = 10 * time.Second
	// failingPatience is for a service that may only be waiting for another.
	failingPatience = 3 * time.Second
	firstKnock      = time.Millisecond
	lastKnock       = 25 * time.Millisecond
)

// An app may bind either one alone: Node's "localhost" is often ::1.
var loopbacks = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}

func (d *Daemon) dialPort(stream *wire.Stream, req wire.DialRequest) (wire.None, error) {
	began := time.Now()
	var abandoned <-chan struct{}
	for pause := firstKnock; ; pause = min(2*pause, lastKnock) {
		if conn := connect(uint16(req.Port)); conn != nil {
			handOver(stream, conn, req.Pass)
			return wire.None{}, nil
		}
		waited := time.Since(began)
		if err := d.services.failureOn(req.Port); err != nil && waited >= min(req.Patience, failingPatience) {
			return wire.None{}, err
		}
		if waited >= req.Patience {
			return wire.None{}, wire.Refused.Errorf("nothing is listening on port %d in the box", req.Port)
		}
		if abandoned == nil && req.Pass { // watching would take a byte of a relayed connection
			abandoned = stream.Abandoned()
		}
		select {
		case <-time.After(pause):
		case <-abandoned:
			return wire.None{}, wire.Refused.Errorf("the caller has left")
		}
	}
}

// A socket is a connection that can be passed to another process.
type socket interface {
	net.Conn
	syscall.Conn
}

// handOver gives the gateway a connection once the reply has been sent.
func handOver(stream *wire.Stream, conn socket, pass bool) {
	stream.Then(func() error {
		defer conn.Close()
		if pass {
			return stream.SendFile(conn)
		}
		return relay(stream, conn)
	})
}

func connect(port uint16) *net.TCPConn {
	// With no keep-alive probes, the socket of a frozen box stays silent.
	dialer := net.Dialer{Timeout: connectTimeout, KeepAlive: -1}
	for _, addr := range loopbacks {
		if conn, err := dialer.Dial("tcp", netip.AddrPortFrom(addr, port).String()); err == nil {
			return conn.(*net.TCPConn)
		}
	}
	return nil
}

func passSocket(stream *wire.Stream, _ wire.None) (wire.None, error) {
	syscall.ForkLock.RLock() // macOS has no SOCK_CLOEXEC
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return wire.None{}, err
	}
	syscall.CloseOnExec(fd)
	stream.Then(func() error {
		socket := os.NewFile(uintptr(fd), "socket")
		defer socket.Close()
		return stream.SendFile(socket)
	})
	return wire.None{}, nil
}

// relay copies both ways until the app has no more to say, or the gateway has gone.
func relay(gateway, app net.Conn) error {
	go func() {
		_, _ = io.Copy(app, gateway)
		app.Close()
	}()
	_, err := io.Copy(gateway, app)
	return err
}
