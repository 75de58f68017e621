package web

import (
	"bytes"
	"cmp"
	"net/http"

	"github.com/boxgate/boxgate/internal/problem"
)

// ProbeHeader marks the request with which a waiting page asks whether the app is there yet.
const ProbeHeader = "Boxgate-Probe"

// A notice is a page that says why there is nothing else to show.
type notice struct {
	Title, Message, Hint  string
	Retries               bool
	Draft                 string // what the person had written, so that it is not lost
	SignInURL, BoxPageURL string
	Framed                bool
}

// notices are the words for people, where those for programs would not do.
var notices = map[problem.Code]notice{
	problem.Waking:         {Title: "Waking up", Message: "the box is starting its app", Hint: "This page goes on by itself in a moment.", Retries: true},
	problem.NotListening:   {Title: "Nothing here yet", Hint: "This page goes on by itself as soon as the server is up.", Retries: true},
	problem.ServiceFailing: {Title: "The app does not start", Hint: "This page goes on by itself once that is mended.", Retries: true},
	problem.NoAnswer:       {Title: "The app did not answer"},
	problem.BoxStopped:     {Title: "This box has stopped", Message: "its links no longer work", Hint: "Ask whoever sent you the link for a new one."},
	problem.NotFound:       {Title: "Unknown link"},
	problem.Asleep:         {Title: "Preview"},
}

// WriteProblem answers with a page if a browser asked, and otherwise with JSON.
func WriteProblem(w http.ResponseWriter, r *http.Request, err *problem.Error) {
	writeNotice(w, r, err, notices[err.Code])
}

func writeNotice(w http.ResponseWriter, r *http.Request, err *problem.Error, page notice) {
	keepPrivate(w.Header())
	if !wantsHTML(r) {
		err.WriteJSON(w, r)
		return
	}
	page.Title, page.Message, page.Hint = cmp.Or(page.Title, "That did not work"), cmp.Or(page.Message, err.Message), cmp.Or(page.Hint, err.Hint)
	page.Retries = page.Retries && IsNavigation(r)
	w.Header().Set("Content-Security-Policy", basePolicy)
	var body bytes.Buffer
	render(&body, "notice.html", page)
	err.Write(w, r, htmlType, body.Bytes())
}
