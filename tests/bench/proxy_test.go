package bench

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/boxgate/boxgate/tests/rig"
)

func BenchmarkProxySmall(b *testing.B) {
	f := newField(b, false)
	f.serveFiles()
	f.addOthers()
	f.race("requests", "p99", f.wrk("/small"))
}

func BenchmarkProxyDownload(b *testing.B) {
	f := newField(b, false)
	f.serveFiles()
	f.addOthers()
	f.race("MB", "each", f.downloads)
}

func BenchmarkProxyBrowserOverHTTP2(b *testing.B) {
	f := newField(b, true)
	f.serveFiles()
	f.race("requests", "p99", f.h2load("/small",
		"user-agent: Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/150.0.0.0 Safari/537.36",
		"accept: */*", "accept-encoding: gzip, deflate, br, zstd", "accept-language: en-GB,en;q=0.9,zh-TW;q=0.8",
		"origin: https://{host}", "referer: https://{host}/src/main.tsx", "priority: u=1",
		`sec-ch-ua: "Chromium";v="150", "Not=A?Brand";v="24"`, "sec-ch-ua-mobile: ?0", `sec-ch-ua-platform: "macOS"`,
		"sec-fetch-dest: script", "sec-fetch-mode: cors", "sec-fetch-site: same-origin",
		"cookie: session="+strings.Repeat("s", 400)+"; theme=dark; csrftoken="+strings.Repeat("c", 64)))
}

func BenchmarkProxyPost(b *testing.B) {
	f := newField(b, false)
	f.serve(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
	script := write(b, f.dir+"/post.lua", `wrk.method = "POST"; wrk.body = string.rep("x", 65536)`)
	f.race("requests", "p99", f.wrk("/", "--script="+script))
}

func BenchmarkProxyWebSocket(b *testing.B) {
	f := newField(b, false)
	f.serve(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer conn.CloseNow() //nolint:errcheck // the peer has gone
		for ctx := context.Background(); ; {
			if kind, message, err := conn.Read(ctx); err != nil || conn.Write(ctx, kind, message) != nil {
				return
			}
		}
	})
	f.race("echoes", "p99", f.echoes)
}

func BenchmarkProxyManyRoutes(b *testing.B) {
	f, crowded := newField(b, false), rig.Start(b, rig.Options{})
	var services []JSON
	for port := range 32 {
		services = append(services, JSON{"port": 1 + port})
	}
	for routes := 0; routes < 10_000; routes += len(services) {
		crowded.NewBox(JSON{"services": services}).Freeze()
	}
	among, listener := boxgate(crowded, "with 10,000 routes", 3001)
	f.serveFiles(listener)
	f.contenders[1] = among
	f.race("requests", "p99", f.wrk("/small"))
}
