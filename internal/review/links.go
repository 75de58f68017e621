package review

import (
	"cmp"
	"encoding/base64"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/ident"
)

const (
	// PageLabel is the host, under the box domain, of every share page. No box
	// can have it, and a framed product is on the same site, so it keeps its cookies.
	PageLabel = "review"
	// ViaLink is the sender of a report who was not signed in.
	ViaLink = "link"

	// lateWindow is how long after a review's end a page that was open can still send.
	lateWindow = 24 * time.Hour
)

// SetAppOrigin says where the pages behind sign-in are.
func (d *Desk) SetAppOrigin(origin string) { d.appOrigin.Store(&origin) }

// BoxPageURL returns the page, behind sign-in, of the review's box.
func (d *Desk) BoxPageURL(review *Review) string {
	return *d.appOrigin.Load() + "/app/boxes/" + review.Box
}

// Path is that of the share page. The secret is there since DNS and TLS do not show it.
func (r *Review) Path() string { return "/" + r.ID + "/" + r.Secret }

// URL returns the link to give to a person.
func (d *Desk) URL(review *Review) string {
	if review.Open == Takeover {
		return d.BoxPageURL(review)
	}
	return d.fleet.Settings().Domain.Origin(PageLabel) + review.Path()
}

// ProductURL returns the product without the means to answer. A screen has none but the share page.
func (d *Desk) ProductURL(review *Review) string { return cmp.Or(review.ProductURL, d.URL(review)) }

// FrameURL returns where the share page frames the product, or "" if there is nothing to frame.
func (d *Desk) FrameURL(review *Review) string {
	if current := d.roundOf(review); current != nil && review.Open == Web {
		return current.box.FrameURL(review.FrameKey, review.Port)
	}
	return ""
}

// Ticket returns proof that via had the review open while it waited.
func (r *Review) Ticket(via string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(via)) + "." + ident.Derive(r.FrameKey+" ticket "+via)
}

// Holder returns whom a ticket was given to, if it is still good.
func (r *Review) Holder(ticket string) (via string, ok bool) {
	encoded, _, _ := strings.Cut(ticket, ".")
	name, _ := base64.RawURLEncoding.DecodeString(encoded) // a bad one fails the comparison
	return string(name), ident.SameKey(ticket, r.Ticket(string(name))) && r.takesAnswers()
}

func (r *Review) takesAnswers() bool { return r.Waiting() || time.Since(r.EndedAt) < lateWindow }
