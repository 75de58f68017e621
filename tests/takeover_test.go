package tests

import (
	"io"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestTakeoverLocksChangesAndNotReading(t *testing.T) {
	g := start(t, rig.Options{})
	agent, human := g.As("agent", ""), g.As("human", "")
	b := agent.NewAppBox(1)
	b.Upload("file", "old").Want(200)
	round := b.OpenReview("Look", 5173)
	b.Freeze()

	var status rig.Status
	b.With(human).Call("POST", "/takeover", nil).Want(200).Into(&status)
	rig.Equal(t, "takeover", status.Takeover, true)
	rig.Equal(t, "state", status.State, "ready")

	for _, caller := range []rig.Box{b, b.With(g.Client)} { // an agent may have been given an admin's token
		for _, reply := range []rig.Reply{
			caller.Call("POST", "/exec", JSON{"cmd": "touch ran"}),
			caller.Upload("file", noise(transferCap)),
			caller.Call("POST", "/services", JSON{"port": 4000}),
			caller.Call("POST", "/services/app/rotate", nil),
			caller.Call("DELETE", "/services/app", nil),
			caller.Call("POST", "/review", JSON{"what": "New", "open": "web", "port": 5173}),
			caller.Call("POST", "/freeze", nil),
			caller.Call("DELETE", "", nil),
		} {
			if reply.WantError(423, "box_taken_over", "a human"); atoi(reply.Header.Get("Retry-After")) < 1 {
				t.Errorf("Retry-After is %q", reply.Header.Get("Retry-After"))
			}
		}
	}
	rig.Equal(t, "content", b.Download("file").Want(200).Body, "old")
	b.Download("ran").Want(404)
	b.Resume(round.ReviewID, 0)
	g.Get(b.SceneURL).Want(200)

	time.Sleep(observe)
	rig.Equal(t, "state", b.Look().State, "ready")
	rig.Equal(t, "blockedBy", b.Look().Freeze.BlockedBy, []string{"takeover"})

	b.With(human).Call("DELETE", "/takeover", nil).Want(200)
	b.Sh("true")
	b.AwaitState("frozen")
}

func TestOnlyTheHolderOrAnAdminEndsAHold(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.As("agent", "").NewBox(nil)
	first, second := b.With(g.As("human", "")), b.With(g.As("human", ""))
	b.Call("POST", "/takeover", nil).WantError(403, "forbidden")
	first.Call("POST", "/takeover", nil).Want(200)
	b.Call("DELETE", "/takeover", nil).WantError(403, "forbidden")
	second.Call("DELETE", "/takeover", nil).WantError(403, "forbidden", "held by")

	second.Call("POST", "/takeover", nil).Want(200)
	first.Call("DELETE", "/takeover", nil).Want(200)
	g.Signal(syscall.SIGINT)
	g.Run()
	b.Call("POST", "/exec", JSON{"cmd": "true"}).Want(423)

	b.With(g.Client).Call("DELETE", "/takeover", nil).Want(200)
	b.Sh("true")
}

func TestTakeoverStopsAnUploadInProgress(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	b.Upload("file", "old").Want(200)
	body, writer := io.Pipe()
	reply := make(chan rig.Reply)
	go func() { reply <- b.Upload("file", body) }()
	_, err := writer.Write(noise(100_000))
	rig.Check(t, err)
	rig.Eventually(t, "the upload has begun", func() bool { return slices.Contains(b.Look().Freeze.BlockedBy, "operation") })

	b.Call("POST", "/takeover", nil).Want(200)
	rig.Check(t, writer.Close())
	(<-reply).WantError(423, "box_taken_over")
	rig.Equal(t, "content", b.Download("file").Body, "old")
}

func TestStopNeverOvertakesATakeover(t *testing.T) {
	g := start(t, rig.Options{})
	for range 20 {
		b, takeover := g.NewBox(nil), make(chan rig.Reply)
		go func() { takeover <- b.Call("POST", "/takeover", nil) }()
		if stop := b.Call("DELETE", "", nil); (stop.Status == 200) == ((<-takeover).Status == 200) {
			t.Fatalf("both or neither succeeded; the stop got %d", stop.Status)
		}
	}
}
