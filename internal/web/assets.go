package web

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
)

//go:embed assets/*.js assets/*.css
var assets embed.FS

// noVNC is served from where its package puts it.
var noVNC = os.DirFS("/usr/share/novnc")

// Assets serves the pages' scripts and styles, at a pattern that ends in {file...}.
var Assets = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	from, name := fs.FS(assets), "assets/"+r.PathValue("file")
	if rest, ok := strings.CutPrefix(name, "assets/novnc/"); ok && strings.HasSuffix(rest, ".js") { // not its own pages
		from, name = noVNC, rest
	}
	content, err := fs.ReadFile(from, name)
	if err != nil {
		problem.NotFound.New("Load the page again.", "there is no such file").WriteJSON(w, r)
		return
	}
	h := w.Header()
	h.Set("Cache-Control", "no-cache")
	h.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	h.Set("X-Content-Type-Options", "nosniff")
	http.ServeFileFS(w, r, from, name)
})

// CheckViewer returns an error unless pages can show a box's screen.
func CheckViewer() error {
	if _, err := fs.Stat(noVNC, "core/rfb.js"); err != nil {
		return problem.NotInstalled.New(box.InstallHint, "showing a screen needs noVNC on the gateway's machine, of the package novnc")
	}
	return nil
}
