// Package web is the pages that people see.
package web

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"net/http"
	"strings"
	"sync"
)

var (
	//go:embed assets/*.html
	templates embed.FS
	//go:embed assets/style.css
	stylesheet string
	//go:embed assets/retry.js
	retryScript string
	//go:embed assets/scene.js
	sceneScript string
)

// A page may be served on an app's own host, where no path is the gateway's, so it carries its assets inline.
var pages = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"prologue":    Prologue,
		"stylesheet":  func() template.HTML { return inline("<style>", stylesheet, "</style>") },
		"retryScript": func() template.HTML { return inline(`<script type="module">`, retryScript, "</script>") },
		"sceneScript": func() template.HTML { return inline(`<script type="module">`, sceneScript, "</script>") },
		"sentence":    sentence,
	}).ParseFS(templates, "assets/*.html"))
})

// Prologue is how every page of the gateway begins.
func Prologue() template.HTML {
	return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">`
}

func inline(open, asset, end string) template.HTML {
	return template.HTML(open + asset + end) //nolint:gosec // the assets are the gateway's own
}

var basePolicy = "default-src 'none'; base-uri 'none'; img-src data:; connect-src 'self'; style-src " + hashSource(stylesheet) + "; script-src " + hashSource(retryScript)

func hashSource(asset string) string {
	sum := sha256.Sum256([]byte(asset))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

const htmlType = "text/html; charset=utf-8"

// keepPrivate keeps a response, whose URL is a secret, out of caches, referrers and search engines.
func keepPrivate(h http.Header) {
	h.Set("Cache-Control", "no-store")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("X-Robots-Tag", "noindex, nofollow")
	h.Set("X-Content-Type-Options", "nosniff")
}

func render(w io.Writer, name string, data any) {
	_ = pages().ExecuteTemplate(w, name, data) // fails only if the visitor has left
}

// sentence turns an error's message into a sentence for people.
func sentence(message string) string {
	if message == "" {
		return ""
	}
	return strings.ToUpper(message[:1]) + message[1:] + "."
}

func wantsHTML(r *http.Request) bool {
	accept := r.Header["Accept"]
	return len(accept) > 0 && strings.Contains(accept[0], "text/html")
}

// IsNavigation reports whether a browser is loading a page, which it can safely load again.
func IsNavigation(r *http.Request) bool {
	// Browsers send Sec-Fetch-Mode only to secure origins.
	return r.Method == http.MethodGet && wantsHTML(r) && cmp.Or(r.Header.Get("Sec-Fetch-Mode"), "navigate") == "navigate"
}
