package rig

import (
	"context"
	"net/http"
	"testing"

	"github.com/coder/websocket"
)

// A Socket is an open WebSocket whose messages are always being read, as a browser's are.
type Socket struct {
	*websocket.Conn
	t        testing.TB
	messages chan string
}

// Dial opens a WebSocket, and returns the response's status if that was refused.
func (c Client) Dial(url string, header http.Header, subprotocols ...string) (*Socket, int) {
	c.T.Helper()
	conn, resp, err := websocket.Dial(context.Background(), url,
		&websocket.DialOptions{HTTPClient: c.HTTP, HTTPHeader: header, Subprotocols: subprotocols})
	if resp == nil {
		c.T.Fatal(err)
	}
	if err != nil {
		return nil, resp.StatusCode
	}
	conn.SetReadLimit(-1)
	s := &Socket{conn, c.T, make(chan string, 4096)}
	c.T.Cleanup(func() { _ = conn.CloseNow() })
	go func() {
		defer close(s.messages)
		for {
			_, message, err := conn.Read(context.Background())
			if err != nil {
				return
			}
			s.messages <- string(message)
		}
	}()
	return s, resp.StatusCode
}

// Open opens a WebSocket that must be accepted.
func (c Client) Open(url string, subprotocols ...string) *Socket {
	c.T.Helper()
	s, status := c.Dial(url, nil, subprotocols...)
	if s == nil {
		c.T.Fatalf("%s: the upgrade got %d", url, status)
	}
	return s
}

// Say sends a text message.
func (s *Socket) Say(message string) {
	s.t.Helper()
	Check(s.t, s.Write(context.Background(), websocket.MessageText, []byte(message)))
}

// Echo sends a message, and waits until it comes back.
func (s *Socket) Echo(message string) {
	s.t.Helper()
	s.Say(message)
	if !s.await(func(got string) bool { return got == message }) {
		s.t.Fatalf("the socket closed before %.40q came back", message)
	}
}

// AwaitClose waits until the other side has closed the socket.
func (s *Socket) AwaitClose() {
	s.t.Helper()
	s.await(func(string) bool { return false })
}

func (s *Socket) await(wanted func(string) bool) bool {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	for {
		select {
		case message, open := <-s.messages:
			if !open || wanted(message) {
				return open
			}
		case <-ctx.Done():
			s.t.Fatal("gave up waiting on a WebSocket")
		}
	}
}
