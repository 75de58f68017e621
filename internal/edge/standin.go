package edge

import (
	"context"
	"io"
	"strings"

	"github.com/coder/websocket"

	"github.com/boxgate/boxgate/internal/box"
)

// wantsStandIn reports whether the request is Next's hot reload. After a dozen
// refusals its client would load the page again, and that would wake the box.
// Vite's does the opposite, and loads the page as soon as it gets through.
func (v *visit) wantsStandIn() bool {
	return strings.Contains(v.r.URL.Path, "/_next/") && strings.EqualFold(wantedUpgrade(v.r), "websocket")
}

// standIn keeps a WebSocket company while its box is frozen, and then closes it
// so that the client connects to the app. It says nothing, so any origin may have it.
func (v *visit) standIn() {
	conn, err := websocket.Accept(v.w, v.r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return // Accept has answered
	}
	defer conn.CloseNow() //nolint:errcheck // the client connects again either way
	conn.SetReadLimit(-1)
	ctx, left := context.WithCancel(v.route.Life())
	go func() {
		defer left()
		for {
			_, message, err := conn.Reader(ctx)
			if err != nil {
				return
			}
			_, _ = io.Copy(io.Discard, message) // the next read reports a failure
		}
	}()
	if changed := v.route.Box.Changed(); v.route.Box.State() == box.Frozen {
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
