package wire

import (
	"context"
	"net"
	"os"
)

// Connect calls [Dial] or [DialScreen] and returns the connection, which outlives ctx.
func Connect(ctx context.Context, session Session, dial Op[DialRequest, None], req DialRequest) (net.Conn, error) {
	stream, err := dial.Open(ctx, session, req)
	if err != nil {
		return nil, err
	}
	_, err = dial.Reply(stream)
	if err == nil && !req.Pass && stream.release() {
		return stream.Conn, nil
	}
	defer stream.Close()
	if err != nil {
		return nil, err
	}
	return stream.ReceiveConn()
}

// FetchSocket calls [Socket].
func FetchSocket(ctx context.Context, session Session) (*os.File, error) {
	stream, err := Socket.Open(ctx, session, None{})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	if _, err := Socket.Reply(stream); err != nil {
		return nil, err
	}
	return stream.ReceiveFile()
}
