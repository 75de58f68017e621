package bench

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/boxgate/boxgate/tests/rig"
)

const (
	connections = 64
	turn        = time.Second
)

func (f *field) find(pattern, text string) string {
	f.b.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		f.b.Fatalf("no %s in:\n%s", pattern, text)
	}
	return match[1]
}

func (f *field) number(pattern, text string) float64 {
	f.b.Helper()
	n, err := strconv.ParseFloat(f.find(pattern, text), 64)
	rig.Check(f.b, err)
	return n
}

func (f *field) wrk(path string, args ...string) load {
	return func(c contender) (float64, float64) {
		out := output(f.b, exec.Command(rig.Need(f.b, "wrk"), append([]string{
			"--threads=1", "--connections=" + strconv.Itoa(connections), "--duration=" + turn.String(), "--latency",
			"--header=Host: " + c.host, c.url(path),
		}, args...)...))
		rig.Lacks(f.b, out, "Non-2xx", "Socket errors")
		p99, err := time.ParseDuration(f.find(`99%\s+(\S+)`, out))
		rig.Check(f.b, err)
		return f.number(`(\d+) requests in`, out), p99.Seconds() * 1000
	}
}

// h2load sends requests on 8 connections, 8 at a time on each.
func (f *field) h2load(path string, header ...string) load {
	return func(c contender) (float64, float64) {
		const requests = 20_000
		log := write(f.b, f.dir+"/h2load.log", "")
		args := []string{"--requests=" + strconv.Itoa(requests), "--clients=8", "--max-concurrent-streams=8",
			"--log-file=" + log, "--connect-to=" + c.addr, "https://" + c.host + path}
		for _, field := range header {
			args = append(args, "--header="+strings.ReplaceAll(field, "{host}", c.host))
		}
		rig.Contains(f.b, output(f.b, exec.Command(rig.Need(f.b, "h2load"), args...)), "protocol: h2", strconv.Itoa(requests)+" 2xx")
		rows, err := os.ReadFile(log)
		rig.Check(f.b, err)
		var times []float64
		for row := range strings.Lines(string(rows)) {
			microseconds, _ := strconv.ParseFloat(strings.Fields(row)[2], 64)
			times = append(times, microseconds/1000)
		}
		return requests, quantile(times, 0.99)
	}
}

// downloads fetches the large file ten times, and counts megabytes.
func (f *field) downloads(c contender) (float64, float64) {
	var times []float64
	for range 10 {
		times = append(times, milliseconds(func() {
			size := output(f.b, exec.Command(rig.Need(f.b, "curl"), "--silent", "--noproxy", "*", "--output", os.DevNull,
				"--write-out", "%{size_download}", "--header", "Host: "+c.host, c.url("/large")))
			rig.Equal(f.b, "size", size, "100000000")
		}))
	}
	return 1000, median(times)
}

// echoes sends 256-byte messages, each when the one before has come back.
func (f *field) echoes(c contender) (float64, float64) {
	ctx, message := context.Background(), []byte(strings.Repeat("x", 256))
	var mu sync.Mutex // guards times
	var times []float64
	var all sync.WaitGroup
	for range connections {
		conn, _, err := websocket.Dial(ctx, c.url("/"), &websocket.DialOptions{Host: c.host, HTTPClient: f.g.HTTP})
		rig.Check(f.b, err)
		all.Go(func() {
			defer conn.CloseNow() //nolint:errcheck // the turn is over
			for end := time.Now().Add(turn); time.Now().Before(end) && err == nil; {
				took := milliseconds(func() {
					if err = conn.Write(ctx, websocket.MessageText, message); err == nil {
						_, _, err = conn.Read(ctx)
					}
				})
				mu.Lock()
				times = append(times, took)
				mu.Unlock()
			}
			if err != nil {
				f.b.Error(err)
			}
		})
	}
	all.Wait()
	return float64(len(times)), quantile(times, 0.99)
}

// serve makes a handler in this process the origin.
func (f *field) serve(handler http.HandlerFunc) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: rig.Patience}
	f.b.Cleanup(func() { server.Close() })
	go server.Serve(f.inBox)  //nolint:errcheck // it ends with the benchmark
	go server.Serve(f.onHost) //nolint:errcheck // it ends with the benchmark
}
