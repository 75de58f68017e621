package caddymodule

import (
	"net/http"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"
)

// An accessLog stands in for Caddy's own lines about box URLs, which would hold
// their keys: in the host, the Referer, a Location, or a share link's path.
type accessLog []*zap.Logger

// newAccessLog returns the loggers that the server has for the hosts under a domain, such as ".box.localhost".
func newAccessLog(ctx caddy.Context, logs *caddyhttp.ServerLogConfig, suffix string) (accessLog, error) {
	if logs == nil {
		return nil, nil
	}
	httpApp, err := ctx.App("http")
	if err != nil {
		return nil, err
	}
	names, ok := logs.LoggerNames["*"+suffix]
	if !ok {
		names = []string{logs.DefaultLoggerName}
	}
	var loggers accessLog
	for _, name := range names {
		loggers = append(loggers, ctx.Logger(httpApp.(caddy.Module)).Named("log.access").Named(name))
	}
	return loggers, nil
}

// write logs a request to host, which has no key in it, if Caddy would have logged it.
func (l accessLog) write(w http.ResponseWriter, r *http.Request, host, path string, began time.Time) {
	skipped, _ := caddyhttp.GetVar(r.Context(), caddyhttp.LogSkipVar).(bool)
	caddyhttp.SetVar(r.Context(), caddyhttp.LogSkipVar, true)
	recorder := findRecorder(w)
	if skipped || recorder == nil {
		return
	}
	for _, logger := range l {
		logger.Info("handled request",
			zap.Dict("request",
				zap.Any("client_ip", caddyhttp.GetVar(r.Context(), caddyhttp.ClientIPVarKey)),
				zap.String("proto", r.Proto), zap.String("method", r.Method), zap.String("host", host), zap.String("uri", path)),
			zap.Duration("duration", time.Since(began)), zap.Int("size", recorder.Size()), zap.Int("status", recorder.Status()))
	}
}

func findRecorder(w http.ResponseWriter) caddyhttp.ResponseRecorder {
	for {
		switch wrapper := w.(type) {
		case caddyhttp.ResponseRecorder:
			return wrapper
		case interface{ Unwrap() http.ResponseWriter }:
			w = wrapper.Unwrap()
		default:
			return nil
		}
	}
}
