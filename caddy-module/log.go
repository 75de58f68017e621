package caddymodule

import (
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/boxgate/boxgate/internal/gateway"
)

// currentLog is the logger of the configuration in force.
var currentLog atomic.Pointer[slog.Logger]

// currentGateway knows the secrets that no record may show.
var currentGateway atomic.Pointer[gateway.Gateway]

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
	g := currentGateway.Load()
	if g == nil {
		return f().Handle(ctx, record)
	}
	masked := slog.NewRecord(record.Time, record.Level, record.Message, record.PC)
	for attr := range record.Attrs {
		if text := attr.Value.String(); g.Hide(text) != text {
			attr.Value = slog.StringValue(g.Hide(text))
		}
		masked.AddAttrs(attr)
	}
	return f().Handle(ctx, masked)
}

func (f forwarder) WithAttrs(attrs []slog.Attr) slog.Handler {
	return forwarder(func() slog.Handler { return f().WithAttrs(attrs) })
}

func (f forwarder) WithGroup(name string) slog.Handler {
	return forwarder(func() slog.Handler { return f().WithGroup(name) })
}
