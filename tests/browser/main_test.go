// Package browser tries boxgate in Chromium, as a person would, with real dev servers in real boxes.
package browser

import (
	"fmt"
	"html"
	"net/http"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

type JSON = rig.JSON

func TestMain(m *testing.M) { rig.Main(m) }

// start runs the test beside the others, with a gateway and a browser of its own.
func start(t *testing.T, options rig.Options) (*rig.Gateway, *tab) {
	t.Helper()
	t.Parallel()
	g := rig.Start(t, options)
	return g, newTab(t, g)
}

// overEachScheme runs a test over HTTP, and over TLS, where the browser speaks
// HTTP/2 and an app that believes it is on http://localhost is wrong twice.
func overEachScheme(t *testing.T, options rig.Options, test func(*testing.T, *rig.Gateway, *tab)) {
	t.Parallel()
	for _, scheme := range []string{"http", "https"} {
		t.Run(scheme, func(t *testing.T) {
			options := options
			options.TLS = scheme == "https"
			g, tab := start(t, options)
			test(t, g, tab)
		})
	}
}

func plainPage(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, "<!doctype html>This is ", html.EscapeString(r.URL.Path))
}
