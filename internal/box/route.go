package box

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/boxgate/boxgate/internal/ident"
)

// A RouteKind says what a host under the box domain leads to.
type RouteKind int

// The kinds of route.
const (
	ServiceRoute RouteKind = iota
	SceneRoute             // the box's own URL: its first web service
	FrameRoute             // the product inside a review page, for as long as the review waits
)

// A Route leads from a host to a port of a box. It never changes: it is revoked and replaced.
type Route struct {
	Target
	Box *Box
	// Label is the host's first label. Name is the same without the key, and so can be shown.
	Label, Name string
	// LocalHost and LocalOrigin are the port's address from inside the box.
	LocalHost, LocalOrigin string

	born   sync.Once // most routes are never used, and a context for each would burden the collector
	life   context.Context
	cancel context.CancelFunc
}

// A Target is where a route leads, and how.
type Target struct {
	Kind    RouteKind
	Service string
	Port    int // zero in the scene of a box that has no web service
	Access  Access
	Host    HostMode
}

// Life ends when the route is revoked or the gateway closes. Its connections must end with it.
func (r *Route) Life() context.Context {
	r.born.Do(func() { r.life, r.cancel = context.WithCancel(r.Box.fleet.life) })
	return r.life
}

func (r *Route) revoke() {
	r.Life()
	r.cancel()
}

// Route returns the route of a label, or nil. It takes no lock.
func (f *Fleet) Route(label string) *Route {
	route, _ := f.routes.Load(label)
	found, _ := route.(*Route)
	return found
}

// Route returns the route of a label if it is one of this box's, or nil.
func (b *Box) Route(label string) *Route {
	if route := b.fleet.Route(label); route != nil && route.Box == b {
		return route
	}
	return nil
}

// RouteNamed returns the box's route with that name, or nil.
func (b *Box) RouteNamed(name string) *Route {
	for _, route := range b.currentRoutes() {
		if route.Name == name {
			return route
		}
	}
	return nil
}

// A Card is what a box must know of its waiting review.
type Card struct {
	ID       string
	FrameKey string
	Port     int // zero if it shows the screen
}

func (r *Record) serviceLabel(s Service) string { return s.Name + "-" + r.ID + "-" + s.Key }
func (r *Record) sceneLabel() string            { return r.ID + "-" + r.SceneKey }

// frameLabel has a key made of the review's and the service's, so that it ends with either.
func (r *Record) frameLabel(key string, s Service) string {
	return r.ID + "-frame-" + ident.Derive(key+s.Key)
}

// SetCard gives a card's port a further host for the review page to frame. The host
// and the holds of any earlier card end, and the zero Card ends just those.
func (b *Box) SetCard(card Card) {
	b.card.Store(&card)
	b.publishRoutes()
}

// FrameURL returns the URL of the frame of a card with that key and port.
func (b *Box) FrameURL(key string, port int) string {
	record := b.record.Load()
	service, _ := record.serviceOn(port)
	return b.fleet.Settings().Domain.Origin(record.frameLabel(key, service))
}

// URLOfPort returns the URL of the web service on a port, or "".
func (b *Box) URLOfPort(port int) string {
	service, _ := b.record.Load().serviceOn(port)
	return b.serviceURL(service)
}

func (b *Box) serviceURL(s Service) string {
	if !s.Web() {
		return ""
	}
	return b.fleet.Settings().Domain.Origin(b.record.Load().serviceLabel(s))
}

// publishRoutes makes the fleet's table agree with the box's record.
func (b *Box) publishRoutes() {
	b.routing.Lock()
	defer b.routing.Unlock()
	record := b.record.Load()
	target := func(kind RouteKind, s Service) Target {
		return Target{Kind: kind, Service: s.Name, Port: s.Port, Access: s.Access, Host: s.Host}
	}

	want := map[string]Target{record.sceneLabel(): {Kind: SceneRoute}}
	for _, s := range slices.Backward(record.Services) {
		if s.Web() {
			want[record.serviceLabel(s)] = target(ServiceRoute, s)
			want[record.sceneLabel()] = target(SceneRoute, s)
			if label, ok := record.e2bLabel(s); ok {
				want[label] = target(ServiceRoute, s)
			}
		}
	}
	// A frame shows no more than the port's own URL does.
	card := b.card.Load()
	if s, _ := record.serviceOn(card.Port); s.Web() {
		want[record.frameLabel(card.FrameKey, s)] = target(FrameRoute, s)
	}
	b.replaceRoutes(want)
}

// replaceRoutes leaves alone the routes that have not changed. The caller holds b.routing.
func (b *Box) replaceRoutes(want map[string]Target) {
	next := map[string]*Route{}
	for label, target := range want {
		route := b.routes[label]
		if route == nil || route.Target != target {
			local := "http://localhost:" + strconv.Itoa(target.Port)
			route = &Route{
				Target: target, Box: b, Label: label, Name: label[:strings.LastIndexByte(label, '-')],
				LocalOrigin: local, LocalHost: strings.TrimPrefix(local, "http://"),
			}
			b.fleet.routes.Store(label, route)
		}
		next[label] = route
	}
	for label, route := range b.routes {
		if next[label] != route {
			b.fleet.routes.CompareAndDelete(label, route)
			route.revoke()
		}
	}
	b.routes = next
}

func (b *Box) currentRoutes() []*Route {
	b.routing.Lock()
	defer b.routing.Unlock()
	return slices.Collect(maps.Values(b.routes))
}
