package box

import (
	"log/slog"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/problem"
)

// The whole-product tests cover real boxes. These cover what takes hours, or a boxd that lies.

// oneBox is a store that holds one box, and a runtime in which it is not running.
type oneBox struct {
	Runtime
	record Record
	uptime time.Duration
}

func (s *oneBox) Boxes() ([]Record, error) { return []Record{s.record}, nil }
func (s *oneBox) PutBox(r Record) error    { s.record = r; return nil }
func (*oneBox) DeleteBox(string) error     { return nil }
func (*oneBox) Adopt(string) Instance      { return nil }

func (s *oneBox) Activity() (map[string]Activity, time.Duration, error) { return nil, s.uptime, nil }

func (s *oneBox) PutActivity(_ map[string]Activity, uptime time.Duration) error {
	s.uptime = uptime
	return nil
}

func load(t *testing.T, s *oneBox) (*Fleet, *Box) {
	f, err := Load(s, Settings{Runtime: s}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	b, err := f.Find("", s.record.ID)
	if err != nil {
		t.Fatal(err)
	}
	return f, b
}

func (*oneBox) ChecksSpawns() bool { return false }

func TestHoldEndsHalfAnHourAfterTheLastSignOfLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &oneBox{record: Record{ID: "box", Holds: []Hold{{Holder: "person", Until: holdLease}}}}
		f, b := load(t, store)
		after := func(wait time.Duration, sign string, wantHeld bool) {
			t.Helper()
			time.Sleep(wait)
			if err := b.SignOfLife(sign); err != nil {
				t.Fatal(err)
			}
			if held := problem.Is(b.CheckNotTakenOver(), problem.BoxTakenOver); held != wantHeld {
				t.Fatalf("held is %v", held)
			}
		}
		after(29*time.Minute, "person", true)
		after(20*time.Minute, "agent", true)

		f.Close()
		time.Sleep(48 * time.Hour)
		_, b = load(t, store)
		after(9*time.Minute, "agent", true)
		after(2*time.Minute, "agent", false)
		after(0, "person", false)
	})
}

func TestBoxdMustProveWhichBoxItIs(t *testing.T) {
	f, b := load(t, &oneBox{record: Record{ID: "box", Secret: "right"}})
	for _, c := range []struct {
		box, secret string
		refused     bool
	}{{"box", "wrong", true}, {"box", "", true}, {"other", "right", true}, {"box", "right", false}} {
		near, file, err := wire.SocketPair()
		if err != nil {
			t.Fatal(err)
		}
		far, err := net.FileConn(file)
		if file.Close(); err != nil {
			t.Fatal(err)
		}
		defer near.Close()
		go f.Greet(wire.NewUnixSession(far.(*net.UnixConn)))
		_, err = wire.Hello.Call(t.Context(), wire.NewUnixSession(near.(*net.UnixConn)), wire.Greeting{Protocol: wire.Protocol, Box: c.box, Secret: c.secret})
		if wire.Refused.Matches(err) != c.refused || c.refused && len(b.greeted) > 0 {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	(<-b.greeted).close()
}

func TestDomain(t *testing.T) {
	for pattern, want := range map[string]string{
		"http://*.box.localhost:8080": "http://x.box.localhost:8080",
		"HTTPS://*.Example.com:443/":  "https://x.example.com",
		"https://*.example.com:80":    "https://x.example.com:80",
		"*.example.com":               "",
		"https://example.com":         "",
		"https://box-*.example.com":   "",
		"https://*.*.example.com":     "",
		"https://*.example.com/path":  "",
		"https://user@*.example.com":  "",
	} {
		d, err := ParseDomain(pattern)
		if (err != nil) != (want == "") || err == nil && d.Origin("x") != want {
			t.Errorf("%s: got %s, %v", pattern, d.Origin("x"), err)
		}
	}
}
