package e2b

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/boxgate/boxgate/internal/problem"
)

// This file is as much of the Connect protocol as the SDK speaks: JSON, with
// one reply or a stream of them. https://connectrpc.com/docs/protocol

const (
	streamType = "application/connect+json"

	// An envelope is a byte of flags, four of length, and a message.
	envelopeHead = 5
	endOfStream  = 2

	usualKeepalive = 50 * time.Second
)

func envelope(flags byte, message any) []byte {
	encoded, _ := json.Marshal(message) // they hold nothing that can fail
	head := append(make([]byte, 0, envelopeHead+len(encoded)), flags)
	return append(binary.BigEndian.AppendUint32(head, uint32(len(encoded))), encoded...)
}

func unary[In any](method func(*call, In) (object, error)) handler {
	return withPass(func(c *call) error {
		var in In
		if err := c.read(&in); err != nil {
			return err
		}
		out, err := method(c, in)
		if err != nil {
			return err
		}
		return c.reply(http.StatusOK, out)
	})
}

// A stream is a call with many replies. Its context ends with its timeout, and its cause says why.
type stream struct {
	*call
	timeout time.Duration // zero for none
	end     context.CancelCauseFunc

	mu     sync.Mutex // guards the response, and closed
	closed bool
}

var errTimedOut = withStatus(http.StatusRequestTimeout, timedOut.New("Give a longer timeoutMs, or 0 for none.", "the time ran out"))

func streaming[In any](method func(*stream, In) error) handler {
	return withPass(func(c *call) error {
		var in In
		if err := c.readEnvelope(&in); err != nil {
			return err
		}
		milliseconds, err := strconv.ParseUint(cmp.Or(c.r.Header.Get("Connect-Timeout-Ms"), "0"), 10, 40)
		if err != nil {
			return problem.Invalid.New("Give a whole number of milliseconds.", "timeoutMs: it is not a length of time")
		}
		s := &stream{call: c, timeout: time.Duration(milliseconds) * time.Millisecond}
		c.ctx, s.end = context.WithCancelCause(c.ctx)
		defer s.end(nil)
		if s.timeout > 0 {
			defer time.AfterFunc(s.timeout, func() { s.end(errTimedOut) }).Stop()
		}
		c.w.Header().Set("Content-Type", streamType)
		s.close(method(s, in))
		return nil
	})
}

func (c *call) readEnvelope(into any) error {
	body, err := c.body()
	if err != nil {
		return err
	}
	if len(body) < envelopeHead || body[0] != 0 || int(binary.BigEndian.Uint32(body[1:])) != len(body)-envelopeHead {
		return problem.Invalid.New("Use the E2B SDK.", "the body is not one uncompressed message of the Connect protocol")
	}
	return decode(body[envelopeHead:], into)
}

// send ends the stream instead if the caller's token has been revoked.
func (s *stream) send(message any) {
	if err := s.Tokens.CheckNotRevoked(s.who); err != nil {
		s.end(err)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	_, _ = s.w.Write(envelope(0, message)) // the flush reports a client that has left
	if err := http.NewResponseController(s.w).Flush(); err != nil {
		s.end(nil)
	}
}

// begin sends the first message, and from then on ping as often as the client asks, so that no proxy gives up.
func (s *stream) begin(first, ping any) {
	s.send(first)
	every := usualKeepalive
	if seconds, err := strconv.ParseUint(s.r.Header.Get("Keepalive-Ping-Interval"), 10, 16); err == nil && seconds > 0 {
		every = time.Duration(seconds) * time.Second
	}
	// Most streams are over before the first, and so need no goroutine.
	pinging := time.AfterFunc(every, func() {
		for ticks := time.Tick(every); ; {
			s.send(ping)
			select {
			case <-ticks:
			case <-s.ctx.Done():
				return
			}
		}
	})
	context.AfterFunc(s.ctx, func() { pinging.Stop() })
}

func (s *stream) close(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if cause := context.Cause(s.ctx); problem.Shown(cause) {
		err = cause
	} else if cause != nil {
		return // the client has left
	}
	last := object{}
	if err != nil {
		last["error"] = rpcError(problem.From(err, s.Log))
	}
	_, _ = s.w.Write(envelope(endOfStream, last)) // nothing more can be said
}
