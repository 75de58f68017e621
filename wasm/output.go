package wasm

import (
	"log/slog"

	"golang.org/x/time/rate"
)

const (
	maxOutput        = 4 << 10  // is kept of each call
	floodSize        = 64 << 10 // ends the call
	recordsPerSecond = 10
)

const errFlood fault = "printed too much"

// An output keeps the start of what a guest prints during one call.
type output struct {
	text    []byte
	printed int
}

func (o *output) Write(p []byte) (int, error) {
	o.text = append(o.text, p[:min(len(p), maxOutput-len(o.text))]...)
	if o.printed += len(p); o.printed > floodSize {
		panic(errFlood)
	}
	return len(p), nil
}

// An outputLog passes a policy's output on to the operator, at a bounded rate.
type outputLog struct {
	logger  *slog.Logger
	limiter *rate.Limiter
}

func newOutputLog(logger *slog.Logger) outputLog {
	return outputLog{logger, rate.NewLimiter(recordsPerSecond, recordsPerSecond)}
}

// drain logs o, if the rate allows, and empties it.
func (l outputLog) drain(o *output) {
	if len(o.text) > 0 && l.limiter.Allow() {
		l.logger.Info("policy output", "text", string(o.text))
	}
	o.text, o.printed = o.text[:0], 0
}
