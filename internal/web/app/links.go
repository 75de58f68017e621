package app

import (
	"image/png"
	"net/url"
	"slices"

	"github.com/boombuler/barcode"
	"github.com/boombuler/barcode/qr"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
)

// A link is one that a person can open, or pass on.
type link struct {
	ID      string // stands for URL where its key must not be, as in a request's query
	Box     string
	Name    string
	URL     string
	Open    string // takes the visitor there, signed in
	Private bool
}

// Local reports whether no other machine can open it.
func (l link) Local() bool { return api.OnLoopback(l.URL) }

// links are those of one box.
type links struct {
	Review   *link
	Services []link // the web ones
}

func linksOf(b api.Box) (all links) {
	newLink := func(name, address string) link {
		return link{ID: ident.Derive("link " + address), Box: b.ID, Name: name, URL: address, Open: address}
	}
	if b.Review != nil {
		all.Review = new(newLink("this review", b.Review.URL))
		all.Review.Open = "/app/boxes/" + b.ID + "/review"
	}
	for _, service := range b.Services {
		if !service.Web || b.State == box.Stopped {
			continue
		}
		l := newLink(service.Name, service.URL)
		if l.Private = service.Access == box.Private; l.Private {
			l.Open = auth.SignInPath + "?" + url.Values{"box": {b.ID}, "to": {service.Name + "-" + b.ID}}.Encode()
		}
		all.Services = append(all.Services, l)
	}
	return all
}

func (v *visit) showQR() error {
	b, err := look[api.Box](v, "getBox")
	if err != nil {
		return err
	}
	all := linksOf(b)
	candidates := all.Services
	if all.Review != nil {
		candidates = append(candidates, *all.Review)
	}
	i := slices.IndexFunc(candidates, func(l link) bool { return l.ID == v.r.Form.Get("link") })
	if i < 0 {
		return problem.NotFound.New("", "the box has no such link any more")
	}
	code, err := qr.Encode(candidates[i].URL, qr.M, qr.Auto)
	if err != nil {
		return err
	}
	const pixelsPerModule = 12
	side := code.Bounds().Dx() * pixelsPerModule
	if code, err = barcode.Scale(code, side, side); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "image/png")
	_ = png.Encode(v.w, code) // fails only if the visitor has left
	return nil
}
