package wire

import (
	"errors"
	"time"
)

// AwaitHello answers the [Hello] that must open a session. If check returns an
// error of the kind [Refused], the boxd gives up; after any other it tries again.
func AwaitHello(session Session, check func(Greeting) error) (Greeting, error) {
	defer time.AfterFunc(frameTimeout, func() { session.Close() }).Stop()
	conn, err := session.Accept()
	if err != nil {
		return Greeting{}, err
	}
	var greeting Greeting
	err = errors.New("the session did not begin with a greeting")
	mux := Mux{}
	Hello.Handle(mux, func(_ *Stream, g Greeting) (None, error) {
		if greeting = g; g.Protocol != Protocol {
			err = Unsupported.Errorf("boxd %s speaks protocol %d, and the gateway %d", g.Version, g.Protocol, Protocol)
		} else {
			err = check(g)
		}
		return None{}, err
	})
	mux.answer(NewStream(conn))
	return greeting, err
}
