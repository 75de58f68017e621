package caddymodule

import (
	"net/http"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"
)

// An accessLog stands in for Caddy's own lines where they would hold the key of
// a box URL: in the host, an Origin, a Location, or a share link's path.
type accessLog []*zap.Logger

// newAccessLog returns the loggers that the server has for a site's host, or nil if it logs nothing.
func newAccessLog(ctx caddy.Context, host string) (accessLog, error) {
	logs := serverOf(ctx).Logs
	if logs == nil {
		return nil, nil
	}
	httpApp, err := ctx.App("http")
	if err != nil {
		return nil, err
	}
	names, ok := logs.LoggerNames[host]
	if !ok {
		names = []string{logs.DefaultLoggerName}
	}
	loggers := accessLog{}
	for _, name := range names {
		loggers = append(loggers, ctx.Logger(httpApp.(caddy.Module)).Named("log.access").Named(name))
	}
	return loggers, nil
}

// takeOver logs the request under a host and path without keys, if Caddy would
// have logged it. The response goes to the writer that it returns, and then done is called.
func (l accessLog) takeOver(w http.ResponseWriter, r *http.Request, host, path string) (_ http.ResponseWriter, done func()) {
	skipped, _ := caddyhttp.GetVar(r.Context(), caddyhttp.LogSkipVar).(bool)
	if skipped || !recorded(w) {
		return w, func() {}
	}
	caddyhttp.SetVar(r.Context(), caddyhttp.LogSkipVar, true)
	// Caddy's own recorder sees nothing until encode, which is between the two, has finished.
	recorder, began := caddyhttp.NewResponseRecorder(w, nil, nil), time.Now()
	return recorder, func() {
		for _, logger := range l {
			logger.Info("handled request",
				zap.Dict("request",
					zap.Any("client_ip", caddyhttp.GetVar(r.Context(), caddyhttp.ClientIPVarKey)),
					zap.String("proto", r.Proto), zap.String("method", r.Method), zap.String("host", host), zap.String("uri", path)),
				zap.Duration("duration", time.Since(began)), zap.Int("size", recorder.Size()), zap.Int("status", recorder.Status()))
		}
	}
}

func recorded(w http.ResponseWriter) bool {
	for {
		switch wrapper := w.(type) {
		case caddyhttp.ResponseRecorder:
			return true
		case interface{ Unwrap() http.ResponseWriter }:
			w = wrapper.Unwrap()
		default:
			return false
		}
	}
}
