package egress

import (
	"context"
	"net"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

// A Source is whose connections a proxy serves: a box, as a rule.
type Source interface {
	Team() string
	ID() string
	Blame(ctx context.Context, conn net.Conn, denial wire.Denial)
}

// An errand is a program that the gateway runs for a team.
type errand struct{ team, id string }

func (e errand) Team() string                               { return e.team }
func (e errand) ID() string                                 { return e.id }
func (errand) Blame(context.Context, net.Conn, wire.Denial) {}

// Lend returns the URL of a proxy on the host's loopback that reaches what a team's boxes may,
// until ctx ends. id stands for a box's in the audit log.
func (p *Proxy) Lend(ctx context.Context, team, id string) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				p.Serve(ctx, errand{team, id}, conn)
			}()
		}
	}()
	return "http://" + listener.Addr().String(), nil
}
