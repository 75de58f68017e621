package edge

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
	"strings"
)

// This file says what counts as use of a box. Everything else that arrives
// neither wakes a box nor keeps it awake.

// Monitors are requests that the operator says come from uptime checks.
type Monitors struct {
	// UserAgents are matched anywhere in the User-Agent header, in any letter case.
	UserAgents []string `json:"user_agents,omitempty"`
	// Paths are matched exactly.
	Paths []string `json:"paths,omitempty"`
}

// Check refuses a monitor that would match every request, or none.
func (m *Monitors) Check() error {
	if slices.Contains(m.UserAgents, "") {
		return errors.New("an empty user agent would match every request")
	}
	if slices.ContainsFunc(m.Paths, func(path string) bool { return !strings.HasPrefix(path, "/") }) {
		return errors.New("a path starts with /")
	}
	return nil
}

// previewers fetch a link that was pasted into a chat. The browsers inside the
// same apps, which people use, call themselves something else.
var previewers = []string{
	"slackbot", "slack-imgproxy", "discordbot", "telegrambot", "twitterbot", "facebookexternalhit", "facebot",
	"linkedinbot", "skypeuripreview", "microsoftpreview", "mattermost-bot", "zulipurlpreview", "rocket.chat/",
	"line-poker", "kakaotalk-scrap", "iframely", "embedly", "redditbot", "mastodon/", "synapse (bot",
	"googlebot", "google-pagerenderer", "bingbot", "applebot",
}

// hotReloadPaths are where dev servers' clients connect again and again, with nobody at the keyboard.
var hotReloadPaths = []string{"/_next/webpack-hmr", "/_next/hmr", "/__webpack_hmr", "/__vite_ping", "/ng-cli-ws"}

// passive reports whether no person or program is waiting on the request for real work.
func (m *Monitors) passive(r *http.Request) bool {
	first := func(name string) string {
		if values := r.Header[name]; len(values) > 0 {
			return values[0]
		}
		return ""
	}
	if slices.Contains(m.Paths, r.URL.Path) || containsAny(first("User-Agent"), m.UserAgents) {
		return true
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return false
	}
	for _, name := range [...]string{"Sec-Purpose", "Purpose", "X-Purpose", "X-Moz"} {
		if purpose := first(name); strings.HasPrefix(purpose, "prefetch") || purpose == "preview" {
			return true
		}
	}
	return isPreviewer(first("User-Agent")) ||
		strings.HasPrefix(first("Sec-Websocket-Protocol"), "vite-") || first("Accept") == "text/x-vite-ping" ||
		slices.ContainsFunc(hotReloadPaths, func(path string) bool { return strings.HasSuffix(r.URL.Path, path) })
}

func isPreviewer(userAgent string) bool {
	// WhatsApp's own browser has its name too, after a browser's usual words.
	return strings.HasPrefix(userAgent, "WhatsApp/") || containsAny(userAgent, previewers)
}

// containsAny ignores the case of ASCII letters in text. The words are in lower case.
func containsAny(text string, words []string) bool {
	if len(words) == 0 {
		return false
	}
	text = strings.ToLower(text)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// heartbeats begin the text messages with which Vite's and Next's clients say that they are still there.
var heartbeats = [][]byte{[]byte(`{"type":"ping"}`), []byte(`{"type":"pong"}`), []byte(`{"event":"ping"`), []byte(`{"event":"pong"`)}

func isHeartbeat(messageStart []byte) bool {
	return slices.ContainsFunc(heartbeats, func(heartbeat []byte) bool { return bytes.HasPrefix(messageStart, heartbeat) })
}

func isEventStream(h http.Header) bool {
	return strings.HasPrefix(h.Get("Content-Type"), "text/event-stream") && h["Content-Encoding"] == nil
}

// An eventScanner tells a server-sent event from the comments that keep its stream open.
type eventScanner struct{ inComment, inField bool }

// scan reports whether the next piece of the stream has any part of an event.
func (s *eventScanner) scan(piece []byte) (payload bool) {
	for _, c := range piece {
		switch {
		case c == '\n' || c == '\r':
			s.inComment, s.inField = false, false
		case !s.inComment && !s.inField:
			s.inComment, s.inField = c == ':', c != ':'
		}
		payload = payload || s.inField
	}
	return payload
}
