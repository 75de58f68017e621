package web

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/review"
)

const (
	// ScenePath is on a frame's host, and so has the product's origin.
	ScenePath = "/.boxgate/scene"

	sceneLimit = 20 * time.Second
	pingEvery  = 20 * time.Second
	// maxSceneMessage has room for the longest value that scene.js sends.
	maxSceneMessage = 1 << 20
)

// A livePage is the socket of an open share page, by which it gets scripts and hears of the review's end.
type livePage struct {
	socket  *websocket.Conn
	pending sync.Map // a script's id to its chan fromPage
	gone    chan struct{}
}

type fromPage struct {
	review.Scene
	ID    string `json:"id"` // empty if it only says that the page is in front
	Error string `json:"error"`
}

func (s share) live(g *guest) error {
	socket, err := websocket.Accept(g.w, g.r, nil)
	if err != nil {
		return nil // Accept has answered
	}
	defer socket.CloseNow() //nolint:errcheck // the page connects again either way
	socket.SetReadLimit(maxSceneMessage)
	if b, ended, err := s.desk.Live(g.card); err == nil {
		page := &livePage{socket: socket, gone: make(chan struct{})}
		go s.listen(g, page)
		page.await(g.r.Context(), ended, b.Closing())
	}
	if card, err := s.desk.Shared(g.card.ID, g.card.Secret); err == nil && !card.Waiting() {
		ending := endings[card.Outcome]
		_ = wsjson.Write(g.r.Context(), socket, map[string]any{"ended": map[string]string{"title": ending.Title, "message": sentence(ending.Message), "hint": ending.Hint}})
		_ = socket.Close(websocket.StatusNormalClosure, "")
	}
	return nil
}

func (s share) listen(g *guest, page *livePage) {
	defer close(page.gone)
	defer s.desk.Leave(g.card, page)
	for message := (fromPage{}); ; {
		if waiter, ok := page.pending.LoadAndDelete(message.ID); ok {
			waiter.(chan fromPage) <- message
		} else if message.ID == "" && s.desk.Attend(g.card, page) != nil {
			return
		}
		if message = (fromPage{}); wsjson.Read(context.Background(), page.socket, &message) != nil {
			return
		}
	}
}

// await returns when the page, the review or the gateway has gone.
func (p *livePage) await(ctx context.Context, ended, closing <-chan struct{}) {
	for ticks := time.Tick(pingEvery); ; {
		select {
		case <-ticks:
			ctx, cancel := context.WithTimeout(ctx, pingEvery)
			err := p.socket.Ping(ctx)
			if cancel(); err == nil {
				continue
			}
		case <-p.gone:
		case <-ended:
		case <-closing:
		}
		return
	}
}

// Evaluate implements [review.Page].
func (p *livePage) Evaluate(ctx context.Context, script string) (review.Scene, error) {
	ctx, cancel := context.WithTimeout(ctx, sceneLimit)
	defer cancel()
	id, answered := ident.New(), make(chan fromPage, 1)
	p.pending.Store(id, answered)
	defer p.pending.Delete(id)
	_ = wsjson.Write(ctx, p.socket, map[string]string{"id": id, "script": script}) // if it fails, the page is gone
	select {
	case answer := <-answered:
		if answer.Error != "" {
			return review.Scene{}, problem.Invalid.New("Mend the script. Wrap one that awaits in (async () => { … })().", "script: %.2000s", answer.Error)
		}
		return answer.Scene, nil
	case <-p.gone:
	case <-ctx.Done():
	}
	return review.Scene{}, problem.NoAnswer.New("The script may have run. The person may have put the page away.", "the page closed, or did not answer in %v", sceneLimit)
}

// ServeScene answers [ScenePath] with the hidden page that runs scripts in the product beside it.
// The product is thus served as its app made it, and its own policy on scripts stays in force.
func ServeScene(w http.ResponseWriter, shareOrigin string) {
	keepPrivate(w.Header())
	w.Header().Set("Content-Type", htmlType)
	w.Header().Set("Content-Security-Policy", "script-src 'unsafe-eval' "+hashSource(sceneScript)+"; frame-ancestors "+shareOrigin)
	render(w, "scene.html", nil)
}
