package api

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/review"
)

// How long a call may wait, unless its client announces another time in a header.
const (
	usualPatience   = 25 * time.Second
	longestPatience = 30 * time.Minute
)

const conversationHeader = "Boxgate-Conversation"

var conversationID = regexp.MustCompile(`^[A-Za-z0-9_.-]*$`)

// A Waiter is what a client says of itself in its headers.
type Waiter struct {
	// Patience is how long it can bear a call to take.
	Patience time.Duration
	// Conversation is that of an agent whose runner is to hear of reports.
	Conversation string
	// Tell, if set, gives it something to know while it waits.
	Tell func(news any)
}

type waiterKey struct{}

// Into returns a context for the waiter's calls.
func (w Waiter) Into(ctx context.Context) context.Context {
	return context.WithValue(ctx, waiterKey{}, w)
}

// WaiterIn returns the waiter of a call.
func WaiterIn(ctx context.Context) Waiter {
	if w, ok := ctx.Value(waiterKey{}).(Waiter); ok {
		return w
	}
	return Waiter{Patience: usualPatience}
}

func waiterOf(h http.Header) (Waiter, error) {
	w := Waiter{Patience: usualPatience, Conversation: h.Get(conversationHeader)}
	if seconds, err := strconv.ParseUint(cmp.Or(h.Get("Boxgate-Wait-Sec"), h.Get("X-Psbx-Review-Wait-Sec")), 10, 32); err == nil {
		w.Patience = min(time.Duration(max(seconds, 1))*time.Second, longestPatience)
	}
	if len(w.Conversation) > 100 || !conversationID.MatchString(w.Conversation) {
		return w, problem.Invalid.New("Use up to 100 letters, digits, dots, _ and -.", "%s: it cannot be a conversation's id", conversationHeader)
	}
	return w, nil
}

// deadline returns when a wait that begins now must end.
func (w Waiter) deadline(asked review.Wait) time.Time {
	if asked.WaitSec != nil && float64(*asked.WaitSec) < w.Patience.Seconds() {
		w.Patience = time.Duration(*asked.WaitSec) * time.Second
	}
	return time.Now().Add(w.Patience)
}

// await tells the waiter of a card at once, and returns the card with the outcome of the wait for it.
func (c call) await(ctx context.Context, card *review.Review, until time.Time, news any) (*review.Review, review.Outcome, error) {
	if tell := WaiterIn(ctx).Tell; tell != nil && card.Waiting() {
		tell(news)
	}
	card, err := c.Desk.Wait(ctx, card, until)
	switch err := cmp.Or(err, c.Tokens.CheckNotRevoked(c.who)); {
	case err != nil:
		return nil, "", err
	case !card.Waiting():
		return card, card.Outcome, nil
	case ctx.Err() != nil:
		return card, review.WaitCancelled, nil
	}
	return card, review.TimedOut, nil
}
