package wire

import (
	"context"
	"net"
)

// Connect calls [Dial] and returns the connection, which outlives ctx.
func Connect(ctx context.Context, session Session, req DialRequest) (net.Conn, error) {
	stream, err := Dial.Open(ctx, session, req)
	if err != nil {
		return nil, err
	}
	_, err = Dial.Reply(stream)
	if err == nil && !req.Pass && stream.release() {
		return stream.Conn, nil
	}
	defer stream.Close()
	if err != nil {
		return nil, err
	}
	return stream.ReceiveConn()
}
