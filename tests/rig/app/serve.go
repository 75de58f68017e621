package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
)

func serve(args []string) error {
	run := rand.Text() // tells this process from one that replaced it
	var posts atomic.Int64
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		fmt.Fprint(w, os.Getenv("BOXGATE_BOX"), " ", run)
	})
	mux.HandleFunc("/exit", func(http.ResponseWriter, *http.Request) { os.Exit(1) })
	mux.HandleFunc("POST /sum", func(w http.ResponseWriter, r *http.Request) {
		sum := sha256.New()
		if _, err := io.Copy(sum, r.Body); err == nil {
			fmt.Fprintf(w, "post %d: %x", posts.Add(1), sum.Sum(nil))
		}
	})
	mux.HandleFunc("/drip", drip)
	mux.HandleFunc("/ws", echo)
	mux.HandleFunc("/_next/webpack-hmr", echo)
	return (&http.Server{Addr: args[0], Handler: mux, ReadHeaderTimeout: time.Minute}).ListenAndServe()
}

// drip sends text every 100 ms, as often as the query says or for ever.
func drip(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", cmp.Or(r.FormValue("type"), "text/plain"))
	times, limited := strconv.Atoi(r.FormValue("times"))
	for i := 0; limited != nil || i < times; i++ {
		if _, err := io.WriteString(w, r.FormValue("text")); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func echo(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"echo", "vite-hmr"}})
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // the peer has gone
	conn.SetReadLimit(-1)
	for ctx := context.WithoutCancel(r.Context()); ; {
		kind, message, err := conn.Read(ctx)
		if err != nil || conn.Write(ctx, kind, message) != nil {
			return
		}
	}
}
