package tests

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestWebhooksAreSignedAndOutlastACrash(t *testing.T) {
	key := noise(32)
	var up atomic.Bool
	var events sync.Map // by their ids, since one may come twice
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !up.Load() {
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
			return
		}
		mac := hmac.New(sha256.New, key)
		fmt.Fprintf(mac, "%s.%s.%s", r.Header.Get("Webhook-Id"), r.Header.Get("Webhook-Timestamp"), body)
		rig.Equal(t, "signature", r.Header.Get("Webhook-Signature"), "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
		var event struct {
			Type string
			Data struct{ Team, Outcome, ReportID string }
		}
		rig.Check(t, json.Unmarshal(body, &event))
		events.Store(r.Header.Get("Webhook-Id"), fmt.Sprint(event))
	}))
	t.Cleanup(receiver.Close)
	g := start(t, rig.Options{Boxgate: fmt.Sprintf("webhook %s/secret-path whsec_%s blue", receiver.URL, base64.StdEncoding.EncodeToString(key))})
	g.NewBox(nil).OpenReview("Of another team", 3000)
	agent := g.As("agent", "blue")
	b := agent.NewBox(nil)
	round := b.OpenReview("Look", 3000)
	id := send(g.Client, round.ShareURL, JSON{"text": "Grey"})
	g.Signal(syscall.SIGKILL)
	g.Run()
	b.Resume(round.ReviewID, 0)
	agent.Call("POST", "/v1/reports/"+id+"/read", nil).Want(200)
	up.Store(true)

	var got []string
	rig.Eventually(t, "four events have come", func() bool {
		got = nil
		for _, event := range events.Range {
			got = append(got, event.(string))
		}
		return len(got) >= 4
	})
	slices.Sort(got)
	answered := " {blue report " + id + "}}"
	rig.Equal(t, "events", got, []string{"{report.created" + answered, "{report.read" + answered, "{review.ended" + answered, "{review.opened {blue  }}"})
	rig.Lacks(t, g.Log(), "secret-path")
}
