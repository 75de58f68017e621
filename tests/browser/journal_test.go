package browser

import (
	"fmt"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
)

// A journal is what the browser's developer tools would show of a tab, an event a line.
type journal struct {
	mu    sync.Mutex // guards lines
	lines strings.Builder
}

func (j *journal) record(event any) {
	switch e := event.(type) {
	case *network.EventResponseReceived:
		j.addf("response %d %s %s", e.Response.Status, e.Response.MimeType, e.Response.URL)
	case *network.EventWebSocketCreated:
		j.addf("socket opening %s", e.URL)
	case *network.EventWebSocketHandshakeResponseReceived:
		j.addf("socket answered %d", e.Response.Status)
	case *network.EventWebSocketClosed:
		j.addf("socket closed")
	case *network.EventWebSocketFrameSent:
		j.addf("sent %.120s", e.Response.PayloadData)
	case *network.EventWebSocketFrameReceived:
		if e.Response.Opcode == 1 { // text
			j.addf("received %.120s", e.Response.PayloadData)
		}
	case *log.EventEntryAdded:
		j.addf("%s %s: %s", e.Entry.Source, e.Entry.Level, e.Entry.Text)
	case *runtime.EventExceptionThrown:
		j.addf("exception: %v", e.ExceptionDetails)
	}
}

func (j *journal) addf(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	fmt.Fprintf(&j.lines, format+"\n", args...)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.lines.String()
}
