// Package problem holds the errors that are safe to show to a caller. Any other
// error is internal: it is logged, and the caller learns only that it happened.
package problem

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// A Code names a kind of failure. Programs switch on it, so it never changes.
type Code string

// The codes, in the order of their HTTP statuses.
const (
	Invalid          Code = "invalid"
	Unauthenticated  Code = "unauthenticated"
	Forbidden        Code = "forbidden"
	PolicyDenied     Code = "policy_denied"
	NotFound         Code = "not_found"
	MethodNotAllowed Code = "method_not_allowed"
	CannotExposePort Code = "cannot_expose_port"
	NothingOnScreen  Code = "nothing_on_screen"
	NotInstalled     Code = "not_installed"
	SpaceFailed      Code = "space_failed"
	Conflict         Code = "conflict"
	BoxBusy          Code = "box_busy"
	BoxStopped       Code = "box_stopped"
	ReviewEnded      Code = "review_ended"
	TransferTooLarge Code = "transfer_too_large"
	RequestTooLarge  Code = "request_too_large"
	BoxTakenOver     Code = "box_taken_over"
	TooEarly         Code = "too_early"
	Internal         Code = "internal"
	BoxFailed        Code = "box_failed"
	NotListening     Code = "not_listening"
	ServiceFailing   Code = "service_failing"
	NoAnswer         Code = "no_answer"
	Asleep           Code = "asleep"
	Waking           Code = "waking"
	Unavailable      Code = "unavailable"
)

var statuses = map[Code]int{
	Invalid:          http.StatusBadRequest,
	Unauthenticated:  http.StatusUnauthorized,
	Forbidden:        http.StatusForbidden,
	PolicyDenied:     http.StatusForbidden,
	NotFound:         http.StatusNotFound,
	MethodNotAllowed: http.StatusMethodNotAllowed,
	CannotExposePort: http.StatusConflict,
	NothingOnScreen:  http.StatusConflict,
	NotInstalled:     http.StatusConflict,
	SpaceFailed:      http.StatusConflict,
	Conflict:         http.StatusConflict,
	BoxBusy:          http.StatusConflict,
	BoxStopped:       http.StatusGone,
	ReviewEnded:      http.StatusGone,
	TransferTooLarge: http.StatusRequestEntityTooLarge,
	RequestTooLarge:  http.StatusRequestEntityTooLarge,
	BoxTakenOver:     http.StatusLocked,
	TooEarly:         http.StatusTooEarly,
	Internal:         http.StatusInternalServerError,
	BoxFailed:        http.StatusBadGateway,
	NotListening:     http.StatusBadGateway,
	ServiceFailing:   http.StatusBadGateway,
	NoAnswer:         http.StatusBadGateway,
	Asleep:           http.StatusServiceUnavailable,
	Waking:           http.StatusServiceUnavailable,
	Unavailable:      http.StatusServiceUnavailable, // clients retry this, so it must mean that nothing ran
}

// An Error says what went wrong and what to do about it.
type Error struct {
	Message    string        `json:"error"`
	Code       Code          `json:"code"`
	Hint       string        `json:"hint"`
	RetryAfter time.Duration `json:"-"`
	Status     int           `json:"-"` // in place of the code's own
}

// New returns an Error whose message is formatted as by [fmt.Sprintf].
func (c Code) New(hint, format string, args ...any) *Error {
	return &Error{Code: c, Message: fmt.Sprintf(format, args...), Hint: hint}
}

func (e *Error) Error() string { return e.Message }

// GetStatus returns the HTTP status that goes with the error's code.
func (e *Error) GetStatus() int { return cmp.Or(e.Status, statuses[e.Code]) }

// Shown reports whether err is an [Error].
func Shown(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok
}

// Is reports whether err is an [Error] with the given code.
func Is(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

// UnknownLink is the one answer to every wrong key, so that none tells more than another.
func UnknownLink() *Error {
	return NotFound.New("Check that the whole link was copied, or ask for a new one.", "this link leads nowhere")
}
