package agents

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/boxgate/boxgate/tests/rig"
)

var toldOfReport = regexp.MustCompile(`with reportId (\w+),.*\n\z`)

// obey has the model fetch each report that it is told of, until the test ends.
func (m *model) obey() {
	for {
		select {
		case <-m.t.Context().Done():
			return
		case q := <-m.questions:
			if told := toldOfReport.FindStringSubmatch(q.body); told != nil {
				q.call("sandbox_report", rig.JSON{"reportId": told[1]})
			} else {
				q.say("Done")
			}
		}
	}
}

// The pauses only spread the kills over a runner's steps: what is asserted holds wherever they fall.
func TestKillsAtAnyPointLoseNoReportAndHideNoRepeat(t *testing.T) {
	d := newQuickDesk(t)
	r := d.handOver()
	r.stop(syscall.SIGKILL)
	conversation := regexp.MustCompile(`conversation (\S+) begins`).FindStringSubmatch(r.output())[1]
	go d.obey()
	var ids []string
	for i := range 5 {
		var round rig.Round
		d.box.Call("POST", "/review", rig.JSON{"what": "Again", "open": "web", "port": 5173, "waitSec": 0}, "Boxgate-Conversation", conversation).Want(200).Into(&round)
		ids = append(ids, d.report(round.ShareURL, fmt.Sprint("Remark ", i)))
		r = d.start("--retry")
		r.await("goes on")
		time.Sleep(rand.N(200 * time.Millisecond))
		r.stop(syscall.SIGKILL)
	}
	d.start("--retry")
	rig.Eventually(t, "all are read", func() bool {
		return !strings.Contains(d.g.Call("GET", "/v1/inbox?conversation="+conversation, nil).Want(200).Body, "reportId")
	})

	history := string(must(os.ReadFile(must(filepath.Glob(filepath.Join(d.home, "session-*")))[0])))
	for i, id := range ids {
		rig.Contains(t, history, fmt.Sprint("Remark ", i))
		for _, prompt := range regexp.MustCompile(`with reportId `+id+`.*`).FindAllString(history, -1)[1:] {
			rig.Contains(t, prompt, repeat)
		}
	}
}
