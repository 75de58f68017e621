package caddymodule

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/internal/gateway"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/boxgate/boxgate/internal/api/e2b"
	"github.com/boxgate/boxgate/internal/edge"
	"github.com/boxgate/boxgate/internal/problem"
)

func init() {
	caddy.RegisterModule(new(APIHandler))
	caddy.RegisterModule(new(BoxesHandler))
}

// face is what both handlers need.
type face struct {
	app       *App
	accessLog accessLog
}

// provision finds the app, and the logs of the site that has the handler.
func (f *face) provision(ctx caddy.Context, siteHost func(*App) string) error {
	configured, err := ctx.AppIfConfigured(appName)
	if errors.Is(err, caddy.ErrNotConfigured) {
		return errors.New("this handler needs the boxgate app; in a Caddyfile, add a boxgate block to the global options")
	}
	if err == nil {
		f.app = configured.(*App)
		f.accessLog, err = newAccessLog(ctx, siteHost(f.app))
	}
	return err
}

func serverOf(ctx caddy.Context) *caddyhttp.Server {
	return ctx.Value(caddyhttp.ServerCtxKey).(*caddyhttp.Server)
}

func (a *App) boxSuffix() string { return a.settings.Boxes.Domain.Suffix }

var errNotStarted = problem.Unavailable.New("Try again.", "the gateway has not started")

// passOn gives a request to the site's other handlers, and answers with fallback if none of them does.
func passOn(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler, fallback http.HandlerFunc) error {
	err := next.ServeHTTP(w, r)
	if unhandled, _ := caddyhttp.GetVar(r.Context(), "unhandled").(bool); unhandled && err == nil {
		fallback(w, r)
	}
	return err
}

// APIHandler serves the API's faces, the app and its sign-in page. Other paths go to the next handler.
type APIHandler struct{ face }

// CaddyModule implements [caddy.Module].
func (*APIHandler) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers.boxgate_api", New: func() caddy.Module { return new(APIHandler) }}
}

// Provision implements [caddy.Provisioner].
func (h *APIHandler) Provision(ctx caddy.Context) error {
	return h.provision(ctx, func(a *App) string { return a.apiHost })
}

func (h *APIHandler) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	face, secretive := gateway.FaceFor(r)
	if h.accessLog != nil && (secretive || strings.Contains(r.Header.Get("Origin")+r.Referer(), h.app.boxSuffix())) {
		var done func()
		w, done = h.accessLog.takeOver(w, r, r.Host, e2b.WithoutKeys(r.URL.Path))
		defer done()
	}
	if face == nil {
		return passOn(w, r, next, gateway.ServeUnclaimed)
	}
	if g, ok := h.app.gateway(); ok {
		face(g).ServeHTTP(w, r)
	} else {
		errNotStarted.WriteJSON(w, r)
	}
	return nil
}

// BoxesHandler serves the hosts under box_url. Other hosts go to the next handler.
type BoxesHandler struct{ face }

// CaddyModule implements [caddy.Module].
func (*BoxesHandler) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers.boxgate_boxes", New: func() caddy.Module { return new(BoxesHandler) }}
}

// Provision implements [caddy.Provisioner].
func (h *BoxesHandler) Provision(ctx caddy.Context) error {
	if err := h.provision(ctx, func(a *App) string { return "*" + a.boxSuffix() }); err != nil {
		return err
	}
	// Caddy would answer every box URL with an empty 200, which looks like a broken app.
	if !takesHost(ctx, "box"+h.app.boxSuffix()) {
		return fmt.Errorf("no site matches box_url; give the site of boxgate_boxes the address *%s", h.app.boxSuffix())
	}
	return nil
}

// takesHost reports whether any site of the server may match a host.
func takesHost(ctx caddy.Context, host string) bool {
	r := (&http.Request{Host: host}).WithContext(ctx.WithValue(caddy.ReplacerCtxKey, caddy.NewReplacer()))
	refuses := func(matcher any) bool {
		hosts, ok := matcher.(*caddyhttp.MatchHost)
		return ok && !hosts.Match(r)
	}
	return slices.ContainsFunc(serverOf(ctx).Routes, func(route caddyhttp.Route) bool {
		return len(route.MatcherSets) == 0 ||
			slices.ContainsFunc(route.MatcherSets, func(set caddyhttp.MatcherSet) bool { return !slices.ContainsFunc(set, refuses) })
	})
}

func (h *BoxesHandler) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	g, ok := h.app.gateway()
	if !ok {
		errNotStarted.WriteJSON(w, r)
		return nil
	}
	if h.accessLog != nil {
		if host, path, ok := g.Edge.Describe(r); ok {
			var done func()
			w, done = h.accessLog.takeOver(w, r, host, path)
			defer done()
		}
	}
	if g.Edge.Serve(w, r, clientOf(w, r)) {
		return nil
	}
	return passOn(w, r, next, problem.NotFound.New("Make this site's address agree with box_url.", "this host is not under the gateway's box_url").WriteJSON)
}

func clientOf(w http.ResponseWriter, r *http.Request) (client edge.Client) {
	client.IP, _ = caddyhttp.GetVar(r.Context(), caddyhttp.ClientIPVarKey).(string)
	// Only if nothing, such as encode or a log, wants to see the bytes. This wrapper
	// keeps the kernel from splicing, and the edge renews its deadline by flushing.
	if timed, ok := w.(*caddyhttp.IdleTimeoutWriter); ok && r.TLS == nil && r.ProtoMajor == 1 {
		client.Direct = timed.ResponseWriterWrapper
	}
	return client
}

var (
	_ caddyhttp.MiddlewareHandler = (*APIHandler)(nil)
	_ caddyhttp.MiddlewareHandler = (*BoxesHandler)(nil)
)
