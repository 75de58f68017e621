// Package e2b is the face for the E2B SDK: its calls of E2B's API, and of the
// daemon in a sandbox, as operations on boxes.
package e2b

import (
	"context"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
)

// prefix is the path of both E2B_API_URL and E2B_SANDBOX_URL.
const prefix = "/e2b"

const (
	keyHeader     = "X-Api-Key"
	sandboxHeader = "E2b-Sandbox-Id"
	passHeader    = "X-Access-Token"

	// passLife is long, since the SDK never renews a pass. It ends with its token or its box.
	passLife = 10 * 365 * 24 * time.Hour
)

// A Server answers the requests that [Serves] accepts.
type Server struct {
	*api.Gateway
	mux       *http.ServeMux
	followers sync.Map // *follower to nothing
}

// A call is one request, from a known caller.
type call struct {
	*Server
	w     http.ResponseWriter
	r     *http.Request
	ctx   context.Context
	who   auth.Identity
	boxID string // once the request's sandbox is known
}

type handler func(*call) error

// New returns the E2B face of a gateway.
func New(g *api.Gateway) *Server {
	s := &Server{Gateway: g, mux: http.NewServeMux()}
	for pattern, h := range map[string]handler{
		"POST /v2/sandboxes":                   withKey(create),
		"GET /v2/sandboxes":                    withKey(list),
		"POST /v2/sandboxes/{sandbox}/connect": onSandbox(connect),
		"GET /sandboxes/{sandbox}":             onSandbox(getInfo),
		"DELETE /sandboxes/{sandbox}":          onSandbox(kill),
		"POST /sandboxes/{sandbox}/pause":      onSandbox(pause),
		"POST /sandboxes/{sandbox}/timeout":    onSandbox(setTimeout),

		"GET /health": withPass(health),
		"GET /files":  withPass(download),
		"POST /files": withPass(upload),

		"POST /process.Process/Start":      streaming(start),
		"POST /process.Process/Connect":    streaming(attach),
		"POST /process.Process/List":       unary(listProcesses),
		"POST /process.Process/SendInput":  unary(sendInput),
		"POST /process.Process/CloseStdin": unary(closeStdin),
		"POST /process.Process/Update":     unary(resize),
		"POST /process.Process/SendSignal": unary(sendSignal),

		"POST /filesystem.Filesystem/Stat":     unary(stat),
		"POST /filesystem.Filesystem/ListDir":  unary(listDir),
		"POST /filesystem.Filesystem/MakeDir":  unary(makeDir),
		"POST /filesystem.Filesystem/Move":     unary(move),
		"POST /filesystem.Filesystem/Remove":   unary(remove),
		"POST /filesystem.Filesystem/WatchDir": streaming(watchDir),
	} {
		s.handle(strings.Replace(pattern, " ", " "+prefix, 1), h)
	}
	s.handle(signedURLPath, func(*call) error {
		return problem.Invalid.New("Use files.read and files.write, or POST /v1/boxes/{id}/links.", "downloadUrl and uploadUrl are not supported")
	})
	// Not 404, which the SDK takes for a sandbox that has gone.
	s.handle("/", func(c *call) error { return unsupported("%s %.200s", c.r.Method, WithoutKeys(c.r.URL.Path)) })
	return s
}

func (s *Server) handle(pattern string, h handler) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		c := &call{Server: s, w: w, r: r, ctx: r.Context()}
		err := problem.CheckNotEarly(r)
		if err == nil {
			err = h(c)
		}
		if err != nil {
			c.refuse(err)
		}
	})
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	s.mux.ServeHTTP(w, r)
}

// signedURLPath is where downloadUrl and uploadUrl lead. They drop the prefix, and name no sandbox.
const signedURLPath = "/files"

// Serves reports whether a request is for this face.
func Serves(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path, prefix+"/") || r.URL.Path == signedURLPath && r.URL.Query().Has("signature")
}

// HoldsSecrets reports whether a request must not be logged as it is. One from an SDK that was given a wrong URL does too.
func HoldsSecrets(r *http.Request) bool {
	return Serves(r) || r.Header[keyHeader] != nil || r.Header[sandboxHeader] != nil
}

var sandboxKey = regexp.MustCompile(box.E2BSeparator + "[^/]*")

// WithoutKeys returns a path with the box's id in place of each sandbox's.
func WithoutKeys(path string) string { return sandboxKey.ReplaceAllLiteralString(path, "") }

func boxOf(sandboxID string) string {
	id, _, _ := strings.Cut(sandboxID, box.E2BSeparator)
	return id
}

// withKey is for a call of E2B's API.
func withKey(h handler) handler {
	return func(c *call) (err error) {
		if c.who, err = c.Tokens.Authenticate(c.r.Header.Get(keyHeader)); err != nil {
			return problem.Unauthenticated.New("Set E2B_API_KEY to a token of this gateway.", "%v", err)
		}
		return h(c)
	}
}

func audience(sandboxID string) string { return prefix + "/" + sandboxID }

// withPass is for a call of a sandbox's daemon.
func withPass(h handler) handler {
	return func(c *call) error {
		sandboxID := c.r.Header.Get(sandboxHeader)
		who, ok := c.Tokens.Honour(c.r.Header.Get(passHeader), audience(sandboxID))
		if !ok {
			return problem.Unauthenticated.New("Sandbox.connect gives a new one.", "the access token is not for this sandbox, or its API key was revoked")
		}
		c.who, c.boxID = who, boxOf(sandboxID)
		user, _, _ := c.r.BasicAuth()
		if err := checkUser(user); err != nil {
			return err
		}
		return h(c)
	}
}

// do carries out an operation, on the call's box if it has one.
func do[Out any](c *call, operation string, args api.Args) (Out, error) {
	return api.Do[Out](c.ctx, c.Gateway, c.who, operation, c.inBox(args), nil)
}

func (c *call) inBox(args api.Args) api.Args {
	if c.boxID == "" {
		return args
	}
	all := api.Args{"id": c.boxID}
	maps.Copy(all, args)
	return all
}
