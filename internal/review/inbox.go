package review

import (
	"fmt"
	"slices"
	"sync"
)

// A shelf is the receipts that one kind of caller asks for.
type shelf struct{ lateInBox, team, conversation string }

func lateIn(box string) shelf { return shelf{lateInBox: box} }
func ofConversation(team, conversation string) shelf {
	return shelf{team: team, conversation: conversation}
}

func (r Receipt) shelves() (on []shelf) {
	if r.State == New {
		on = append(on, lateIn(r.Box))
	}
	if r.Conversation != "" && r.State != Read {
		on = append(on, ofConversation(r.Team, r.Conversation))
	}
	return on
}

// An inbox is the open receipts, and those who wait for one. Its zero value needs [inbox.load].
type inbox struct {
	mu        sync.Mutex // guards all below
	shelves   map[shelf][]Summary
	listeners map[shelf][]chan struct{}
}

func (in *inbox) load(store Store) error {
	open, err := store.OpenReceipts()
	if err != nil {
		return fmt.Errorf("reading the reports' receipts: %w", err)
	}
	in.shelves, in.listeners = map[shelf][]Summary{}, map[shelf][]chan struct{}{}
	slices.SortFunc(open, func(a, b Receipt) int { return a.CreatedAt.Compare(b.CreatedAt) })
	for _, receipt := range open {
		in.file(receipt)
	}
	return nil
}

// file puts a receipt where its state now says that it belongs, and tells those who wait there of a new one.
func (in *inbox) file(r Receipt) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, s := range []shelf{lateIn(r.Box), ofConversation(r.Team, r.Conversation)} {
		i := slices.IndexFunc(in.shelves[s], func(other Summary) bool { return other.ReportID == r.ReportID })
		switch belongs := slices.Contains(r.shelves(), s); {
		case belongs && i >= 0:
			in.shelves[s][i] = r.Summary
		case belongs:
			in.shelves[s] = append(in.shelves[s], r.Summary)
			in.ring(s)
		case i >= 0:
			removeAt(in.shelves, s, i)
		}
	}
}

func (in *inbox) ring(s shelf) {
	for _, listener := range in.listeners[s] {
		select {
		case listener <- struct{}{}:
		default: // it has yet to look
		}
	}
}

func removeAt[T any](lists map[shelf][]T, s shelf, i int) {
	if lists[s] = slices.Delete(lists[s], i, i+1); len(lists[s]) == 0 {
		delete(lists, s)
	}
}

func (in *inbox) list(s shelf) []Summary {
	in.mu.Lock()
	defer in.mu.Unlock()
	return orEmpty(in.shelves[s])
}

// listen returns a channel that is told when a receipt is put on a shelf, until leave is called.
func (in *inbox) listen(s shelf) (arrived <-chan struct{}, leave func()) {
	listener := make(chan struct{}, 1)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.listeners[s] = append(in.listeners[s], listener)
	return listener, func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		removeAt(in.listeners, s, slices.Index(in.listeners[s], listener))
	}
}
