package screen

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/runes"
	"github.com/boxgate/boxgate/internal/screen/rfb"
)

const (
	checkEvery = 10 * time.Second
	// idleLimit keeps a forgotten tab from holding a box for ever.
	idleLimit = 30 * time.Minute
)

// The codes with which the gateway closes a live view. After any other, a viewer connects again.
const (
	cannotShow websocket.StatusCode = 4000
	finished   websocket.StatusCode = 4001
)

// A Viewer is who looks at a screen.
type Viewer struct {
	// Present is called as the view begins and ends, and every few seconds between. An error ends it.
	Present func() error
	// Operates reports whether the viewer's input is to reach the screen. byHand says that a person has just made it.
	Operates func(byHand bool) bool
	// Over, if set, is closed when the view must end. Present then says why.
	Over <-chan struct{}
}

// Serve wakes the box and shows its screen over a WebSocket, until the viewer has gone. Only input keeps the box awake.
func Serve(w http.ResponseWriter, r *http.Request, b *box.Box, viewer Viewer) {
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"binary"}})
	if err != nil {
		return // Accept has answered
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	v := &view{Viewer: viewer, box: b, socket: socket, device: b.DeviceName()}
	code, cause := v.show(ctx)
	var reason string
	if refusal, ok := errors.AsType[*problem.Error](cause); ok {
		const maxReason = 123
		reason = string(runes.TrimEnd([]byte(refusal.Message[:min(len(refusal.Message), maxReason)])))
	}
	_ = socket.Close(code, reason) // it may have gone
}

type view struct {
	Viewer
	box      *box.Box
	socket   *websocket.Conn
	device   string
	operated atomic.Bool // since the last check
}

func (v *view) show(ctx context.Context) (websocket.StatusCode, error) {
	leave, admitted := v.box.AdmitViewer()
	if !admitted {
		return cannotShow, problem.BoxBusy.New("", "too many pages are showing this screen")
	}
	defer leave()
	lease, err := v.box.Use(box.ForOperation)
	if err != nil {
		return cannotShow, err
	}
	server, err := connect(ctx, v.box)
	if lease.End(); err != nil {
		return cannotShow, err
	}
	defer server.Close()
	if err := v.Present(); err != nil {
		return finished, err
	}
	broken := make(chan struct{}, 2)
	go v.relay(ctx, websocket.NetConn(ctx, v.socket, websocket.MessageBinary), server, broken)
	return v.attend(ctx, broken)
}

func (v *view) relay(ctx context.Context, viewer, server net.Conn, broken chan<- struct{}) {
	defer func() { broken <- struct{}{} }()
	if rfb.Welcome(viewer) != nil {
		return
	}
	go func() {
		_, _ = io.Copy(viewer, server)
		broken <- struct{}{}
	}()
	keyboard := keymap{box: v.box}
	defer keyboard.close()
	_ = rfb.Filter(server, viewer, func(input rfb.Input) bool {
		if !input.ByHand {
			return v.Operates(false)
		}
		v.operated.Store(true)
		return v.Operates(true) && v.box.Flow() == nil && keyboard.prepare(ctx, input.Pressed) == nil
	})
}

// attend returns when the view is to end.
func (v *view) attend(ctx context.Context, broken <-chan struct{}) (websocket.StatusCode, error) {
	for ticks, lastInput := time.Tick(checkEvery), time.Now(); ; {
		ending := true
		select {
		case <-broken:
		case <-v.Over:
		case <-v.box.Closing():
			return websocket.StatusServiceRestart, nil
		case <-ticks:
			// The answer to a ping would wait behind a long text that is still being typed.
			ending = !v.operated.Load() && !v.answers(ctx) && !v.operated.Load() || v.box.DeviceName() != v.device
		}
		if v.operated.Swap(false) {
			lastInput = time.Now()
		}
		switch err := errors.Join(v.box.CheckNotStopped(), v.Present()); {
		case err != nil:
			return finished, err
		case ending:
			return websocket.StatusTryAgainLater, nil
		case time.Since(lastInput) > idleLimit:
			return finished, problem.Asleep.New("", "nothing was done on the screen for %.0f minutes", idleLimit.Minutes())
		}
	}
}

// answers finds a viewer whose network has gone without a word.
func (v *view) answers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, checkEvery)
	defer cancel()
	return v.socket.Ping(ctx) == nil
}
