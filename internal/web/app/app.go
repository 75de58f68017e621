// Package app is the pages behind sign-in. They reach everything through the
// operations, as whoever is signed in, so roles and locks hold here as in the API.
package app

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/web"
)

const maxForm = 512 << 10 // has room for the longest message with every byte escaped

// Serves reports whether a path is the app's.
func Serves(path string) bool { return strings.HasPrefix(path+"/", web.AppPath) }

// New returns the handler of the paths that [Serves] accepts.
func New(g *api.Gateway) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /app/assets/{file...}", web.Assets)
	for pattern, serve := range map[string]func(*visit) error{
		"GET /app/{$}":                     (*visit).showHome,
		"GET /app/audit":                   (*visit).showAudit,
		"GET /app/reports/{id}":            (*visit).showReport,
		"GET /app/boxes/{id}":              (*visit).showBox,
		"GET /app/boxes/{id}/qr":           (*visit).showQR,
		"GET /app/boxes/{id}/review":       (*visit).openReview,
		"GET /app/boxes/{id}/screen":       (*visit).serveScreen,
		"POST /app/boxes/{id}/takeover":    (*visit).takeOver,
		"POST /app/boxes/{id}/active":      (*visit).stayActive,
		"POST /app/boxes/{id}/handback":    (*visit).handBack,
		"POST /app/approvals/{id}/approve": func(v *visit) error { return v.answer("approve") },
		"POST /app/approvals/{id}/refuse":  func(v *visit) error { return v.answer("refuse") },
		"GET /app/repos":                   (*visit).showRepos,
		"POST /app/repos":                  (*visit).addRepo,
		"GET /app/repos/{repo}":            (*visit).showRepo,
		"GET /app/repos/{repo}/runs/{id}":  (*visit).showOutput,
		"POST /app/repos/{repo}/script":    (*visit).saveScript,
		"POST /app/repos/{repo}/test":      (*visit).testScript,
		"POST /app/repos/{repo}/secrets":   (*visit).chooseSecrets,
		"POST /app/repos/{repo}/remove":    (*visit).removeRepo,
		"POST /app/spaces/{id}/retry":      onSpace("retrySpace"),
		"POST /app/spaces/{id}/remove":     onSpace("deleteSpace"),
		"POST /app/spaces/{id}/restore":    (*visit).restoreSpace,
		"POST /app/spaces/{id}/purge":      onSpace("deleteKept"),
		"POST /app/signout":                (*visit).signOut,
		"/app/":                            func(*visit) error { return problem.NotFound.New("", "there is no such page") },
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			v := &visit{g: g, w: w, r: r}
			v.protect()
			err := v.admit()
			if err == nil {
				err = serve(v)
			}
			if err != nil {
				v.refuse(problem.From(err, g.Log))
			}
		})
	}
	return mux
}

// A visit is one request, and who made it.
type visit struct {
	g   *api.Gateway
	w   http.ResponseWriter
	r   *http.Request
	who auth.Session
}

// admit finds the session. A box's page may be on the same site, and so get the cookie sent: it is refused by its origin.
func (v *visit) admit() error {
	var known bool
	if v.who, known = v.g.Tokens.SignedIn(v.r, v.g.Settings().Origin); !known {
		return problem.Unauthenticated.New("Sign in again.", "you are signed out")
	}
	if new(http.CrossOriginProtection).Check(v.r) != nil {
		return problem.Forbidden.New("Nothing was done.", "that request came from another site")
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxForm)
	if v.r.ParseForm() != nil {
		return problem.Invalid.New("Shorten it.", "the request is malformed, or over %d bytes", maxForm)
	}
	return problem.CheckNotEarly(v.r)
}

// fromScript reports whether the page's script asked, which stays on the page whatever comes of it.
func (v *visit) fromScript() bool { return v.r.Header.Get("Boxgate-Script") != "" }

func (v *visit) refuse(refusal *problem.Error) {
	if refusal.Code == problem.NotFound {
		refusal = problem.NotFound.New("", "%s", refusal.Message) // the hint names a route of the API
	}
	switch {
	case v.fromScript():
		refusal.WriteJSON(v.w, v.r)
	case refusal.Code == problem.Unauthenticated:
		next := v.r.URL.RequestURI()
		if v.r.Method != http.MethodGet {
			next = v.previousPage()
		}
		v.redirect(auth.SignInPath + "?next=" + url.QueryEscape(next))
	default:
		v.show(refusal.GetStatus(), "problem.html", page{Title: "That did not work", Content: struct {
			*problem.Error
			Draft string
		}{refusal, cmp.Or(v.r.PostForm.Get("message"), v.r.PostForm.Get("note"), v.r.PostForm.Get("script"))}})
	}
}

func (v *visit) redirect(to string) { http.Redirect(v.w, v.r, to, http.StatusSeeOther) }

func (v *visit) previousPage() string {
	if from, err := url.Parse(v.r.Referer()); err == nil && Serves(from.Path) {
		return from.RequestURI()
	}
	return web.AppPath
}

// mayAct reports whether the visitor's role lets them answer, take over and read the audit log.
func (v *visit) mayAct() bool { return v.who.Require(auth.Human) == nil }

func do[Out any](v *visit, operation string, args api.Args) (Out, error) {
	return api.Do[Out](v.r.Context(), v.g, v.who.Identity, operation, args, nil)
}

// look reads about the path's box as someone of the visitor's role and team who holds nothing.
// A holder's own call would be a sign of life, and a forgotten tab would keep the box for ever.
func look[Out any](v *visit, operation string) (Out, error) {
	onlooker := auth.Identity{Role: v.who.Role, Team: v.who.Team}
	return api.Do[Out](v.r.Context(), v.g, onlooker, operation, api.Args{"id": v.r.PathValue("id")}, nil)
}

// picked returns those of the request's named fields that have a value.
func (v *visit) picked(names ...string) api.Args {
	args := api.Args{}
	for _, name := range names {
		if value := v.r.Form.Get(name); value != "" {
			args[name] = strings.ReplaceAll(value, "\r\n", "\n") // a form sends every line end so
		}
	}
	return args
}
