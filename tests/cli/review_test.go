package cli

import (
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/boxgate/boxgate/tests/rig"
)

func (r *run) link() string {
	r.await("\n")
	return strings.Fields(r.output())[0]
}

func TestReviewWaitsThroughARestartAndSavesTheAttachments(t *testing.T) {
	u := newUser(t)
	waiter := u.start(nil, "review", "open", "--port", "3000", "--save", "feedback", "Try it")
	link := waiter.link()
	u.g.Signal(syscall.SIGKILL)
	u.g.Run()

	attach := func(id, name, content string) rig.JSON {
		id = strings.Repeat(id, 16)
		u.g.Fetch("PUT", link+"/files/"+id+"?offset=0", content).Want(200)
		return rig.JSON{"id": id, "name": name, "bytes": len(content)}
	}
	recording := attach("c", "語音.webm", "sound")
	recording["durationSec"] = 75
	var sent struct{ ReportID string }
	u.g.Fetch("POST", link+"/report", rig.JSON{
		"text":        "按鈕 is grey\n\x1b[2Jsecond line",
		"files":       []rig.JSON{attach("a", "same.txt", "one"), attach("d", "same.txt", "two")},
		"annotations": []rig.JSON{attach("b", "my $(drawing).png", "lines")},
		"recordings":  []rig.JSON{recording},
		"transcript":  []rig.JSON{{"atSec": 61.5, "text": "here it jumps"}},
	}).Want(200).Into(&sent)

	printed := []string{"From link, ", "\n  按鈕 is grey\n  \\x1b[2Jsecond line\n", "file same.txt (3 B) http", "drawing my $(drawing).png", "recording 語音.webm (5 B, 1:15) http", "at 1:01  here it jumps"}
	rig.Contains(t, waiter.exits(0), printed...)
	for name, content := range map[string]string{"1-same.txt": "one", "2-same.txt": "two", "3-my___drawing_.png": "lines", "4-語音.webm": "sound"} {
		rig.Equal(t, name, u.read("feedback/"+sent.ReportID+"/"+name), content)
	}
	rig.Contains(t, u.run(0, "report", sent.ReportID), printed...)
}

func TestInterruptedReviewSaysHowToGoOn(t *testing.T) {
	u := newUser(t)
	waiter := u.start(nil, "review", "open", "--port", "3000", "Try it")
	waiter.link()
	rig.Check(t, waiter.Process.Signal(syscall.SIGINT))
	again := regexp.MustCompile(`boxgate (review wait \w+)`).FindStringSubmatch(waiter.exits(130))[1]
	waiter = u.start(nil, strings.Fields(again)...)
	u.run(0, "review", "done")
	rig.Contains(t, waiter.exits(0), "done")
}

func TestScenePrintsThePagesValue(t *testing.T) {
	u := newUser(t)
	page, _, err := websocket.Dial(t.Context(), u.box.OpenReview("Try it", 3000).ShareURL+"/live", &websocket.DialOptions{HTTPClient: u.g.HTTP})
	rig.Check(t, err)
	t.Cleanup(func() { _ = page.CloseNow() })
	go func() { // a page that answers with the script itself
		var asked struct{ ID, Script string }
		for wsjson.Read(t.Context(), page, &asked) == nil {
			_ = wsjson.Write(t.Context(), page, rig.JSON{"id": asked.ID, "value": []string{asked.Script}})
		}
	}()
	rig.Eventually(t, "the page is attended", func() bool { return u.command("scene", "1").Run() == nil })
	rig.Equal(t, "the value", u.start(strings.NewReader("document.title"), "scene").exits(0), "[\"document.title\"]\n")
}
