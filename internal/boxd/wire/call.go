package wire

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// An Op is a named call with its request and reply types. On a new stream the
// caller sends the name and the request, and the other side sends one reply.
// Both sides ignore fields that they do not know, and an unknown name is an
// [Unsupported] error, so a box keeps working with a newer gateway.
type Op[In, Out any] string

// None is the request or reply of an op that has nothing to say.
type None struct{}

type reply[Out any] struct {
	Error *Error `json:"error,omitempty"`
	Out   Out    `json:"out"`
	// Item is set in the messages that come before the reply of an op that emits.
	Item json.RawMessage `json:"item,omitempty"`
}

// Emit sends an item ahead of the handler's reply.
func (s *Stream) Emit(item any) error { return s.Send(map[string]any{"item": item}) }

// Next reads what an op emits next into item. After the last, it reports false and returns the reply.
func (Op[In, Out]) Next(stream *Stream, item any) (more bool, _ Out, _ error) {
	var r reply[Out]
	switch err := stream.Receive(&r); {
	case err != nil:
		return false, r.Out, err
	case r.Error != nil:
		return false, r.Out, r.Error
	case r.Item != nil:
		return true, r.Out, json.Unmarshal(r.Item, item)
	}
	return false, r.Out, nil
}

// Call sends the request and waits for the reply.
func (op Op[In, Out]) Call(ctx context.Context, session Session, in In) (Out, error) {
	stream, err := op.Open(ctx, session, in)
	if err != nil {
		return *new(Out), err
	}
	defer stream.Close()
	return op.Reply(stream)
}

// Open sends the request and returns the stream, for an op that has more on it
// than its reply. The stream is closed when ctx ends.
func (op Op[In, Out]) Open(ctx context.Context, session Session, in In) (*Stream, error) {
	conn, err := session.Open(ctx)
	if err != nil {
		return nil, err
	}
	stream := &Stream{Conn: conn, release: context.AfterFunc(ctx, func() { conn.Close() })}
	if err := stream.Send(string(op), in); err != nil {
		stream.Close()
		return nil, err
	}
	return stream, nil
}

// Reply reads the reply from a stream that [Op.Open] returned.
func (op Op[In, Out]) Reply(stream *Stream) (Out, error) {
	more, out, err := op.Next(stream, new(json.RawMessage))
	if more {
		err = errors.New("an item came in place of a reply")
	}
	return out, err
}

// Handle makes mux answer the op with fn.
func (op Op[In, Out]) Handle(mux Mux, fn func(*Stream, In) (Out, error)) {
	mux[string(op)] = func(stream *Stream) {
		var in In
		if stream.Receive(&in) != nil {
			return
		}
		_ = stream.SetDeadline(time.Time{})
		out, err := fn(stream, in)
		if err != nil {
			refuse(stream, err)
			return
		}
		// A caller that has gone needs no report, and one that has not sees the stream cut off.
		if errors.Is(stream.Send(reply[Out]{Out: out}), ErrTooLarge) {
			refuse(stream, TooLarge.Errorf("the result is too large for one reply"))
		}
		if stream.sequel != nil {
			_ = stream.sequel()
		}
	}
}

func refuse(stream *Stream, err error) {
	known, ok := errors.AsType[*Error](err)
	if !ok {
		known = &Error{Kind: Failed, Message: err.Error()}
	}
	_ = stream.Send(reply[*None]{Error: known})
}

// A Mux holds the handlers of one side, by the names of their ops.
type Mux map[string]func(*Stream)

// Serve answers the streams that the other side opens, up to limit at a time,
// until the session ends.
func (mux Mux) Serve(session Session, limit int) error {
	slots := make(chan struct{}, limit)
	for {
		conn, err := session.Accept()
		if err != nil {
			return err
		}
		select {
		case slots <- struct{}{}:
			go func() {
				mux.answer(NewStream(conn))
				<-slots
			}()
		default:
			conn.Close()
		}
	}
}

func (mux Mux) answer(stream *Stream) {
	defer stream.Close()
	_ = stream.SetDeadline(time.Now().Add(frameTimeout))
	var name string
	if stream.Receive(&name) != nil {
		return
	}
	if handle, ok := mux[name]; ok {
		handle(stream)
	} else if stream.Receive(new(json.RawMessage)) == nil {
		refuse(stream, Unsupported.Errorf("%q is not an operation of this version", name))
	}
}

// A Kind sorts the errors that a reply can carry.
type Kind string

// The kinds of error.
const (
	Invalid     Kind = "invalid"
	NotFound    Kind = "not_found"
	Exists      Kind = "exists" // or is in another state than the call needs
	TooLarge    Kind = "too_large"
	Refused     Kind = "refused" // nothing listens on the port, or the credential is wrong
	Failing     Kind = "failing" // the service on the port ends whenever it is started
	Missing     Kind = "missing" // a program that it needs is not installed
	Exhausted   Kind = "exhausted"
	Unsupported Kind = "unsupported"
	Failed      Kind = "failed"
)

// An Error is the other side's refusal, as opposed to a broken stream.
type Error struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
}

// Errorf returns an [Error] of this kind.
func (k Kind) Errorf(format string, args ...any) error {
	return &Error{Kind: k, Message: fmt.Sprintf(format, args...)}
}

// Matches reports whether err is an [Error] of this kind.
func (k Kind) Matches(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Kind == k
}

func (e *Error) Error() string { return e.Message }
