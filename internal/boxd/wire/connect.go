package wire

import (
	"context"
	"net"
	"os"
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
