package adapter

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const journalPoll = 100 * time.Millisecond

// handOffTools are those whose calls the journal follows.
var handOffTools = []string{"sandbox_review", "sandbox_report", "sandbox_takeover", "sandbox_wait"}

// A journal is the path of a file in which the adapter tells boxgate agent
// what has passed through it, a line for each entry.
type journal string

// An Entry has one of its fields.
type Entry struct {
	ReportID string `json:"reportId,omitempty"` // the host was given this report
	Link     string `json:"link,omitempty"`     // a person is needed here
}

// record notes what a result, or the message of a call's progress, holds of either.
func (j journal) record(text string) {
	var said struct{ ReportID, ShareURL, RequestID, URL, Outcome string }
	if json.Unmarshal([]byte(text), &said) != nil {
		return
	}
	switch {
	case said.ReportID != "":
		j.add(Entry{ReportID: said.ReportID})
	case said.Outcome != "" && said.Outcome != "timed_out": // nobody is needed any more
	case said.ShareURL != "":
		j.add(Entry{Link: said.ShareURL})
	case said.RequestID != "":
		j.add(Entry{Link: said.URL})
	}
}

func (j journal) recordResult(result *mcp.CallToolResult) {
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok && !result.IsError {
			j.record(text.Text)
		}
	}
}

func (j journal) add(entry Entry) {
	file, err := os.OpenFile(string(j), os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		defer file.Close()
		err = json.NewEncoder(file).Encode(entry)
	}
	if err != nil {
		slog.Warn("boxgate agent was not told of a review or a report", "error", err)
	}
}

// FollowJournal begins a journal, and calls each once for every distinct entry, until stop has returned.
func FollowJournal(path string, each func(Entry)) (stop func(), _ error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	var unread []byte
	seen := map[Entry]bool{}
	read := func() {
		more, _ := io.ReadAll(file) // a report that is missed is repeated, and says so
		for unread = append(unread, more...); bytes.ContainsRune(unread, '\n'); {
			var line []byte
			var entry Entry
			if line, unread, _ = bytes.Cut(unread, []byte("\n")); json.Unmarshal(line, &entry) == nil && !seen[entry] {
				seen[entry] = true
				each(entry)
			}
		}
	}
	stopping := make(chan struct{})
	go func() {
		for ticks := time.Tick(journalPoll); ; read() {
			select {
			case <-ticks:
			case <-stopping:
				return
			}
		}
	}()
	return func() {
		stopping <- struct{}{}
		read()
		file.Close()
		os.Remove(path) // it holds share links
	}, nil
}
