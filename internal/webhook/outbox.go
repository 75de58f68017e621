package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/boxgate/boxgate/internal/ident"
)

const (
	firstRetry  = time.Second
	lastRetry   = 10 * time.Minute
	giveUpAfter = 72 * time.Hour
)

// A Delivery is one event on its way to one hook.
type Delivery struct {
	ID        string          `json:"id"`
	Hook      string          `json:"hook"`
	Body      json.RawMessage `json:"body"`
	CreatedAt time.Time       `json:"createdAt"`
}

// A Store keeps deliveries until they are made. Each is stored along with what it tells of.
type Store interface {
	Deliveries() ([]Delivery, error)
	DeleteDelivery(id string) error
}

// An Outbox makes each delivery at least once.
type Outbox struct {
	store  Store
	log    *slog.Logger
	hooks  atomic.Pointer[[]*Hook]
	resume func() // sends what an earlier gateway left, once there are hooks

	life    context.Context
	end     context.CancelFunc
	mu      sync.Mutex // keeps a sending from beginning after the close
	sending sync.WaitGroup
}

// Open reads the deliveries that are left. Nothing is sent before [Outbox.Configure].
func Open(store Store, log *slog.Logger) (*Outbox, error) {
	left, err := store.Deliveries()
	if err != nil {
		return nil, fmt.Errorf("reading the webhooks' deliveries: %w", err)
	}
	o := &Outbox{store: store, log: log}
	o.hooks.Store(new([]*Hook))
	o.life, o.end = context.WithCancel(context.Background())
	o.resume = sync.OnceFunc(func() { o.Send(left) })
	return o, nil
}

// Configure replaces the hooks. Deliveries to one that is gone are dropped.
func (o *Outbox) Configure(hooks []*Hook) {
	o.hooks.Store(&hooks)
	o.resume()
}

// Address returns the deliveries of a team's event, for the caller to store and then to send.
func (o *Outbox) Address(team, kind string, data any) (deliveries []Delivery) {
	for _, hook := range *o.hooks.Load() {
		if hook.team == "" || hook.team == team {
			now := time.Now().UTC()
			body, _ := json.Marshal(map[string]any{"type": kind, "timestamp": now, "data": data}) // it is strings and times
			deliveries = append(deliveries, Delivery{"msg_" + ident.Key(), hook.key, body, now})
		}
	}
	return deliveries
}

// Send makes the deliveries in the background.
func (o *Outbox) Send(deliveries []Delivery) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, d := range deliveries {
		if o.life.Err() == nil {
			o.sending.Go(func() { o.deliver(d) })
		}
	}
}

func (o *Outbox) deliver(d Delivery) {
	for pause := firstRetry; !o.attempt(d); pause = min(2*pause, lastRetry) {
		select {
		case <-time.After(pause):
		case <-o.life.Done():
			return
		}
	}
	if err := o.store.DeleteDelivery(d.ID); err != nil {
		o.log.Error("a webhook's delivery will be made again", "delivery", d.ID, "error", err)
	}
}

// attempt reports whether there is no more to be done for a delivery.
func (o *Outbox) attempt(d Delivery) (over bool) {
	hooks := *o.hooks.Load()
	i := slices.IndexFunc(hooks, func(h *Hook) bool { return h.key == d.Hook })
	if i < 0 {
		o.log.Warn("a delivery was dropped, since its webhook is no longer configured", "delivery", d.ID)
		return true
	}
	err := hooks[i].post(o.life, d)
	if err == nil || o.life.Err() != nil {
		return err == nil
	}
	over = time.Since(d.CreatedAt) > giveUpAfter
	o.log.Warn("a webhook was not delivered", "host", hooks[i].url.Host, "delivery", d.ID, "error", err, "given_up", over)
	return over
}

// Close ends the sending. What is left is for the next gateway.
func (o *Outbox) Close() {
	o.mu.Lock()
	o.end()
	o.mu.Unlock()
	o.sending.Wait()
}
