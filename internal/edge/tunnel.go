package edge

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
)

// halfOpenTimeout is how long one side may go on after the other has finished.
const halfOpenTimeout = 5 * time.Second

// A tunnel joins a client and an app after they have switched protocols. It
// belongs to no configuration, so a reload does not end it.
type tunnel struct {
	box         *box.Box
	client, app net.Conn
	webSocket   bool // else every byte is payload
	hotReload   bool // what the app sends is not use: it greets every reconnect

	fromClient frameScanner

	toClient sync.Mutex // guards fromApp, and writes to the client
	fromApp  frameScanner
}

// tunnel completes a protocol switch, and returns when either side has gone.
func (x *exchange) tunnel() error {
	agreed := x.response.Header.Get("Upgrade")
	if x.upgrade == "" || !strings.EqualFold(agreed, x.upgrade) {
		return problem.NoAnswer.New("Look at the server in the box.", "the server on port %d switched to a protocol that was not asked for", x.route.Port)
	}
	x.copyFields(x.response.Header, "")
	x.setResponseHeaders()
	x.w.Header().Set("Connection", "Upgrade")
	x.w.Header().Set("Upgrade", agreed)
	x.w.WriteHeader(http.StatusSwitchingProtocols)
	client, buffered, err := http.NewResponseController(x.w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer client.Close()
	defer context.AfterFunc(x.route.Life(), func() { client.Close() })()
	if buffered.Flush() != nil {
		return nil
	}
	// Either side may have spoken already.
	clientEarly, _ := buffered.Peek(buffered.Reader.Buffered())
	appEarly, _ := x.reader.Peek(x.reader.Buffered())
	appEarly = bytes.Clone(appEarly)
	x.conn.endsAtFreeze.Store(false)
	x.returnBuffers()
	x.lease.End()

	t := &tunnel{box: x.route.Box, client: asSocket(client), app: x.conn.Conn, webSocket: strings.EqualFold(agreed, "websocket"), hotReload: x.passive}
	var upward sync.WaitGroup
	upward.Go(func() { t.pump(clientEarly, t.client, t.app, t.sendToApp) })
	t.pump(appEarly, t.app, t.client, t.sendToClient)
	upward.Wait()
	return nil
}

// pump carries one direction, beginning with what was read along with the header.
func (t *tunnel) pump(early []byte, from, to net.Conn, send sendFunc) {
	if len(early) == 0 || send(early) == nil {
		forward(from, send)
	}
	closeWrite(to)
	deadline := time.Now().Add(halfOpenTimeout)
	_, _ = t.client.SetDeadline(deadline), t.app.SetDeadline(deadline)
}

func (t *tunnel) kindOf(scanner *frameScanner, piece []byte) frameKind {
	if !t.webSocket {
		return payloadFrame
	}
	return scanner.scan(piece)
}

func (t *tunnel) sendToApp(piece []byte) error {
	switch kind := t.kindOf(&t.fromClient, piece); {
	case kind == payloadFrame:
		if err := t.box.Flow(); err != nil {
			return err
		}
	case kind == heartbeatFrame && t.box.State() == box.Frozen:
		// Heartbeats would pile up for hours, in front of the message that should wake the box.
		return t.answerPing()
	}
	_, err := t.app.Write(piece)
	return err
}

// answerPing speaks for a frozen app. A client that got no answer would connect again, and wake it.
func (t *tunnel) answerPing() (err error) {
	t.toClient.Lock()
	defer t.toClient.Unlock()
	if t.fromClient.answer != nil && t.fromApp.betweenFrames() {
		_, err = t.client.Write(t.fromClient.answer)
	}
	return err
}

func (t *tunnel) sendToClient(piece []byte) error {
	t.toClient.Lock()
	defer t.toClient.Unlock()
	if t.kindOf(&t.fromApp, piece) == payloadFrame && !t.hotReload {
		_ = t.box.Flow() // the app's last words are worth passing on
	}
	_, err := t.client.Write(piece)
	return err
}
