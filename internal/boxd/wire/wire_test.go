package wire_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"go.uber.org/goleak"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pair(t *testing.T) (near, far *net.UnixConn) {
	a, file, err := wire.SocketPair()
	check(t, err)
	defer file.Close()
	b, err := net.FileConn(file)
	check(t, err)
	t.Cleanup(func() { a.Close(); b.Close() })
	return a.(*net.UnixConn), b.(*net.UnixConn)
}

// serve returns a session whose other end is answered by mux.
func serve(t *testing.T, mux wire.Mux, limit int) wire.Session {
	near, far := pair(t)
	go mux.Serve(wire.NewUnixSession(far), limit) //nolint:errcheck // it ends with the test
	return wire.NewUnixSession(near)
}

const upper wire.Op[string, string] = "upper"

func TestEitherSideCanCall(t *testing.T) {
	near, far := pair(t)
	mux := wire.Mux{}
	upper.Handle(mux, func(_ *wire.Stream, in string) (string, error) {
		if in == "" {
			return "", wire.Invalid.Errorf("it is empty")
		}
		return strings.ToUpper(in), nil
	})
	for _, conn := range []*net.UnixConn{near, far} {
		go mux.Serve(wire.NewUnixSession(conn), 8) //nolint:errcheck // it ends with the test
	}
	for _, conn := range []*net.UnixConn{near, far} {
		session := wire.NewUnixSession(conn)
		if out, err := upper.Call(t.Context(), session, "box"); out != "BOX" || err != nil {
			t.Errorf("got %q, %v", out, err)
		}
		if _, err := upper.Call(t.Context(), session, ""); !wire.Invalid.Matches(err) {
			t.Errorf("got %v, want the handler's refusal", err)
		}
		if _, err := wire.Op[[]int, wire.None]("future").Call(t.Context(), session, []int{1}); !wire.Unsupported.Matches(err) {
			t.Errorf("got %v for an unknown op", err)
		}
	}
}

func TestCallsOverTheLimitAreTurnedAwayAndCancellingFreesOne(t *testing.T) {
	mux, waiting, abandoned := wire.Mux{}, make(chan bool), make(chan bool)
	upper.Handle(mux, func(stream *wire.Stream, _ string) (string, error) {
		waiting <- true
		<-stream.Abandoned()
		close(abandoned)
		return "", nil
	})
	session := serve(t, mux, 1)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := upper.Open(ctx, session, "first")
	check(t, err)
	<-waiting
	if _, err := upper.Call(t.Context(), session, "second"); err == nil {
		t.Error("a call over the limit was answered")
	}
	cancel()
	<-abandoned
}

func TestBodyThatWasCutOffIsAnError(t *testing.T) {
	near, far := pair(t)
	go func() {
		defer near.Close()
		_ = wire.NewStream(near).SendBody(io.MultiReader(strings.NewReader("a part"), iotest.ErrReader(errors.New("broken"))))
	}()
	if got, err := io.ReadAll(wire.NewStream(far).Body()); string(got) != "a part" || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestPeerCanPassOnlySockets(t *testing.T) {
	near, far := pair(t)
	file, err := os.Open(os.DevNull)
	check(t, err)
	defer file.Close()
	check(t, wire.NewStream(near).SendFile(file))
	_, err = near.Write([]byte{0})
	check(t, err)
	for _, want := range []string{"not a socket", "passed no file"} {
		if _, err := wire.NewUnixSession(far).Accept(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestHelloOfAnotherProtocolIsNotTakenUp(t *testing.T) {
	near, far := pair(t)
	answered := make(chan error)
	go func() {
		_, err := wire.AwaitHello(wire.NewUnixSession(far), func(wire.Greeting) error { return nil })
		answered <- err
	}()
	_, err := wire.Hello.Call(t.Context(), wire.NewUnixSession(near), wire.Greeting{Protocol: wire.Protocol + 1})
	if !wire.Unsupported.Matches(err) || <-answered == nil {
		t.Errorf("got %v", err)
	}
}

// tape is a connection that plays back what was written to it.
type tape struct {
	net.Conn
	bytes *bytes.Buffer
}

func (c tape) Read(p []byte) (int, error)  { return c.bytes.Read(p) }
func (c tape) Write(p []byte) (int, error) { return c.bytes.Write(p) }

func FuzzStream(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x02{}\x00\x00\x00\x01x\x00\x00\x00\x00"))
	f.Add([]byte("\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		// As a peer's bytes, they give no more than they hold.
		stream := wire.NewStream(tape{bytes: bytes.NewBuffer(bytes.Clone(data))})
		_, _ = wire.Inspect.Reply(stream)
		if body, _ := io.ReadAll(stream.Body()); len(body) > len(data) {
			t.Errorf("%d bytes came of %d", len(body), len(data))
		}
		// As a body, they come back whole.
		stream = wire.NewStream(tape{bytes: new(bytes.Buffer)})
		check(t, stream.SendBody(iotest.DataErrReader(iotest.HalfReader(bytes.NewReader(data)))))
		if body, err := io.ReadAll(stream.Body()); err != nil || !bytes.Equal(body, data) {
			t.Errorf("got %q, %v", body, err)
		}
	})
}
