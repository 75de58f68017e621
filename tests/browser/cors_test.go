package browser

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestAPageCallsAnotherServiceOfItsBox(t *testing.T) {
	overEachScheme(t, rig.Options{}, func(t *testing.T, g *rig.Gateway, tab *tab) {
		b := g.NewBox(nil)
		var preflights atomic.Int32
		api := g.Serve(b, 4000, func(w http.ResponseWriter, r *http.Request) {
			if origin := r.Header.Get("Origin"); origin == "http://localhost:5173" {
				w.Header().Set("Access-Control-Allow-Origin", origin)
				w.Header().Set("Access-Control-Allow-Methods", "PUT")
				w.Header().Set("Access-Control-Allow-Credentials", "true")
			}
			if r.Method == "OPTIONS" {
				preflights.Add(1)
				return
			}
			fmt.Fprint(w, "saved")
		})
		call := fmt.Sprintf(`fetch(%q, {method: "PUT", credentials: "include"}).then((reply) => reply.text(), () => "refused")`, api)

		tab.open(g.Serve(b, 5173, plainPage))
		rig.Equal(t, "the call", eval[string](tab, call), "saved")
		rig.Equal(t, "preflights", preflights.Load(), 1)

		tab.open(g.Serve(g.NewBox(nil), 5173, plainPage))
		rig.Equal(t, "the call from the same port of another box", eval[string](tab, call), "refused")
	})
}
