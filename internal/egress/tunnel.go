package egress

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// halfOpenTimeout is how long one side may go on after the other has finished.
const halfOpenTimeout = 5 * time.Minute

// tunnel answers a CONNECT, and returns when both sides have finished.
func tunnel(w http.ResponseWriter, r *http.Request, route *route) error {
	outside, err := route.dial(r.Context())
	if err != nil {
		return route.failure(err)
	}
	defer outside.Close()
	inside, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer context.AfterFunc(r.Context(), func() { outside.Close() })()

	early, _ := buffered.Peek(buffered.Reader.Buffered())
	_, answerErr := io.WriteString(inside, "HTTP/1.1 200 Connection established\r\n\r\n")
	if _, err := outside.Write(early); errors.Join(answerErr, err) == nil {
		var outward sync.WaitGroup
		outward.Go(func() { pump(outside, inside) })
		pump(inside, outside)
		outward.Wait()
	}
	return nil
}

// pump passes a clean end on as one, and a failure as the end of both directions.
func pump(to, from net.Conn) {
	// A splice would hold a pipe for as long as the tunnel waits, and a box can have hundreds.
	_, err := io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from})
	half, ok := to.(interface{ CloseWrite() error })
	if err != nil || !ok || half.CloseWrite() != nil {
		to.Close()
		from.Close()
		return
	}
	_ = to.SetReadDeadline(time.Now().Add(halfOpenTimeout)) // the read reports a closed connection
}
