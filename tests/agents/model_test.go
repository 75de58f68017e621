package agents

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/boxgate/boxgate/tests/rig"
)

// A model stands in for a vendor's API on loopback. The test gives each of its answers.
type model struct {
	t         *testing.T
	url       string
	questions chan question
}

// A question is a request to the model, which holds the whole conversation.
type question struct {
	body    string
	answers chan<- answer
}

// An answer is text, a call of one of boxgate's tools, or with neither a refusal of the request.
type answer struct {
	Text, Tool string
	Args       rig.JSON
}

// A dialect is how a vendor answers.
type dialect struct {
	stream  func(http.ResponseWriter, answer)
	refusal int // a status after which its CLI does not ask again
}

func (d dialect) write(w http.ResponseWriter, a answer) {
	if a.Text != "" || a.Tool != "" {
		w.Header().Set("Content-Type", "text/event-stream")
		d.stream(w, a)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(d.refusal)
	fmt.Fprint(w, `{"error": {"message": "the model refuses"}}`)
}

func newModel(t *testing.T, speak dialect) *model {
	m := &model{t: t, questions: make(chan question)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method != "POST" || !strings.Contains(string(body), "sandbox_report") { // not the conversation, or without the tools
			t.Logf("refused %s %s", r.Method, r.URL)
			http.NotFound(w, r)
			return
		}
		answers := make(chan answer, 1)
		select {
		case m.questions <- question{string(body), answers}:
		case <-r.Context().Done():
		}
		select {
		case a := <-answers:
			speak.write(w, a)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

// asked waits for the next question, which must hold the parts.
func (m *model) asked(parts ...string) question {
	m.t.Helper()
	select {
	case q := <-m.questions:
		rig.Contains(m.t, q.body, parts...)
		return q
	case <-time.After(rig.Patience):
		m.t.Fatalf("the model was not asked about %q", parts)
		return question{}
	}
}

func (q question) say(text string)                 { q.answers <- answer{Text: text} }
func (q question) call(tool string, args rig.JSON) { q.answers <- answer{Tool: tool, Args: args} }
func (q question) refuse()                         { q.answers <- answer{} }

func asJSON(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}
