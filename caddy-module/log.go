package caddymodule

import (
	"context"
	"log/slog"
	"sync/atomic"
)

// currentLog is the logger of the configuration in force.
var currentLog atomic.Pointer[slog.Logger]

// lastingLog returns a logger for what outlives a configuration, whose log files close with it.
func lastingLog() *slog.Logger {
	return slog.New(forwarder(func() slog.Handler { return currentLog.Load().Handler() }))
}

// A forwarder finds its handler anew for each record.
type forwarder func() slog.Handler

func (f forwarder) Enabled(ctx context.Context, level slog.Level) bool {
	return f().Enabled(ctx, level)
}

func (f forwarder) Handle(ctx context.Context, record slog.Record) error {
	return f().Handle(ctx, record)
}

func (f forwarder) WithAttrs(attrs []slog.Attr) slog.Handler {
	return forwarder(func() slog.Handler { return f().WithAttrs(attrs) })
}

func (f forwarder) WithGroup(name string) slog.Handler {
	return forwarder(func() slog.Handler { return f().WithGroup(name) })
}
