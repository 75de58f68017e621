package app

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/review"
	"github.com/boxgate/boxgate/internal/web"
)

//go:embed templates
var files embed.FS

// The CLI links this package for serve, and its other commands should not pay for the parsing.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(words).ParseFS(files, "templates/*.html"))
})

// A section is an entry of the navigation.
type section struct {
	Name, Path string
	role       auth.Role // that it needs, if any
}

var sections = []section{
	{Name: "Home", Path: web.AppPath},
	{Name: "Repos", Path: reposPath},
	{Name: "Audit log", Path: web.AppPath + "audit", role: auth.Human},
}

// A page is what every template is given.
type page struct {
	Title   string
	Live    bool // its script keeps it up to date
	Content any

	Who      auth.Identity
	Path     string
	Sections []section
}

// protect sets the headers of every answer. The pages hold the keys of links, and buttons that a box would like pressed.
func (v *visit) protect() {
	h := v.w.Header()
	attachments, shots := v.g.Settings().Origin, v.g.Fleet.Settings().Domain.Origin(review.PageLabel)
	h.Set("Content-Security-Policy", strings.Join([]string{
		"default-src 'none'", "base-uri 'none'", "frame-ancestors 'none'", "form-action 'self'",
		"script-src 'self'", "style-src 'self'", "connect-src 'self'",
		"img-src 'self' data: " + attachments + " " + shots, "media-src 'self' " + attachments,
	}, "; "))
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
}

func (v *visit) show(status int, name string, p page) {
	p.Who, p.Path = v.who.Identity, v.r.URL.Path
	p.Sections = slices.DeleteFunc(slices.Clone(sections), func(s section) bool { return s.role != "" && v.who.Require(s.role) != nil })
	var body bytes.Buffer
	if err := templates().ExecuteTemplate(&body, name, p); err != nil {
		problem.From(err, v.g.Log).WriteJSON(v.w, v.r)
		return
	}
	// The script asks again and again, and mostly nothing has changed.
	version := ident.Derive(body.String())
	if v.w.Header().Set("Boxgate-Version", version); v.r.Header.Get("Boxgate-Version") == version {
		v.w.WriteHeader(http.StatusNoContent)
		return
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = body.WriteTo(v.w) // a visitor who has left needs no page
}

// paging has the links of a list that comes in pages. Each is empty if there is no such page.
type paging struct{ First, Next string }

func (v *visit) paging(next string) (p paging) {
	query := v.r.URL.Query()
	if query.Has("after") {
		query.Del("after")
		p.First = v.r.URL.Path + "?" + query.Encode()
	}
	if next != "" {
		query.Set("after", next)
		p.Next = v.r.URL.Path + "?" + query.Encode()
	}
	return p
}
