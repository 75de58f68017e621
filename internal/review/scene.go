package review

import (
	"context"
	"slices"
	"sync"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
)

const maxPages = 100 // of one review

// A Page is a share page that a person has open.
type Page interface {
	// Evaluate runs a script in the product's frame.
	Evaluate(ctx context.Context, script string) (Scene, error)
}

// A Scene is what a script has found in a person's page.
type Scene struct {
	Value any    `json:"value" doc:"What the script gave, as JSON"`
	Path  string `json:"path" doc:"Where in the product the person is"`
}

type pages struct {
	mu   sync.Mutex // guards open
	open []Page     // the one that was last in front is last
}

// Attend makes a page the one that scripts go to, until it leaves or another attends.
func (d *Desk) Attend(review *Review, page Page) error {
	current := d.roundOf(review)
	if current == nil {
		return review.ErrEnded()
	}
	p := &current.pages
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.remove(page); len(p.open) == maxPages {
		return problem.BoxBusy.New("Close some of them.", "the review is open in %d pages", maxPages)
	}
	p.open = append(p.open, page)
	return nil
}

// Leave undoes Attend.
func (d *Desk) Leave(review *Review, page Page) {
	if current := d.roundOf(review); current != nil {
		current.pages.mu.Lock()
		defer current.pages.mu.Unlock()
		current.pages.remove(page)
	}
}

func (p *pages) remove(page Page) {
	p.open = slices.DeleteFunc(p.open, func(other Page) bool { return other == page })
}

// FrontPage returns the page in which a person last looked at the box's review.
func (d *Desk) FrontPage(b *box.Box) (Page, error) {
	current := d.roundIn(slot{box: b.ID()})
	if current == nil || current.Open != Web {
		return nil, problem.Conflict.New(`Hand one over with "open": "web". To see the box's screen, take a shot.`, "box %s has no waiting review of a page", b.ID())
	}
	p := &current.pages
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.open) == 0 {
		return nil, problem.Conflict.New("Give the person the shareUrl, and try again once they have opened it.", "nobody has review %s open", current.ID)
	}
	return p.open[len(p.open)-1], nil
}
