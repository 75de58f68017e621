package web

import (
	"cmp"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/review"
	"github.com/boxgate/boxgate/internal/screen"
)

const (
	ticketCookie = "boxgate-ticket"
	ticketAge    = 90 * 24 * 60 * 60 // seconds; the review says when it is no longer good
)

// share serves the pages behind share links. The secret in the path is all that
// a visitor needs, and a foreign page cannot know it to forge a request.
type share struct {
	desk   *review.Desk
	tokens *auth.Tokens
	log    *slog.Logger
}

// A guest is one request with a good share link.
type guest struct {
	w    http.ResponseWriter
	r    *http.Request
	card *review.Review
	review.Sender
}

// NewShare returns the handler of the host [review.PageLabel].
func NewShare(desk *review.Desk, tokens *auth.Tokens, log *slog.Logger) http.Handler {
	s, pages := share{desk, tokens, log}, http.NewServeMux()
	for pattern, serve := range map[string]func(*guest) error{
		"GET /{id}/{secret}":              s.show,
		"GET /{id}/{secret}/{$}":          s.show,
		"GET /{id}/{secret}/shot":         s.shot,
		"GET /{id}/{secret}/screen":       s.screen,
		"GET /{id}/{secret}/live":         s.live,
		"PUT /{id}/{secret}/files/{file}": s.upload,
		"POST /{id}/{secret}/report":      s.report,
		"POST /{id}/{secret}/done":        s.done,
	} {
		pages.Handle(pattern, s.admit(serve))
	}
	pages.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { WriteProblem(w, r, problem.UnknownLink()) })
	mux := http.NewServeMux()
	mux.Handle("GET /assets/{file...}", Assets)
	mux.Handle("/", pages)
	return mux
}

func (s share) admit(serve func(*guest) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		keepPrivate(w.Header())
		card, err := s.desk.Shared(r.PathValue("id"), r.PathValue("secret"))
		if err = errors.Join(err, problem.CheckNotEarly(r)); err == nil {
			err = serve(newGuest(w, r, card))
		}
		if err == nil {
			return
		}
		refusal := problem.From(err, s.log)
		page := notices[refusal.Code]
		if refusal.Code == problem.ReviewEnded {
			page = endings[card.Outcome]
			page.Title, page.Hint = "Not sent", refusal.Hint
		}
		page.Draft = r.PostForm.Get("text")
		writeNotice(w, r, refusal, page)
	}
}

func newGuest(w http.ResponseWriter, r *http.Request, card *review.Review) *guest {
	g := &guest{w, r, card, review.Sender{Via: review.ViaLink}}
	for _, cookie := range r.CookiesNamed(ticketCookie) { // a box's page can add others
		if via, ok := card.Holder(cookie.Value); ok {
			g.Via, g.Ticketed = via, true
		}
	}
	return g
}

// checkWelcome returns an error if it is too late for the guest.
func (g *guest) checkWelcome() error {
	if g.card.Waiting() || g.Ticketed {
		return nil
	}
	return g.card.ErrEnded()
}

// endings say why a link no longer opens its review.
var endings = map[review.Outcome]notice{
	review.Reported:   {Title: "A report was sent", Message: "this review has been answered", Hint: "You can close this page."},
	review.Done:       {Title: "All done", Message: "this review was marked as done", Hint: "You can close this page."},
	review.Superseded: {Title: "There is a newer build", Message: "a newer review has replaced this one", Hint: "Ask for the new link."},
	review.Cancelled:  {Title: "This review has ended", Message: "its box has stopped", Hint: "Ask for a new link."},
}

// A sharePage is what share.html shows.
type sharePage struct {
	*review.Review
	ProductURL, FrameURL, BoxPageURL string
	ScreenError                      string
	Ending                           notice
	Via                              string
}

func (s share) show(g *guest) error {
	if g.card.Waiting() && s.giveTicket(g) {
		return nil
	}
	page := sharePage{Review: g.card, FrameURL: s.desk.FrameURL(g.card), BoxPageURL: s.desk.BoxPageURL(g.card), Ending: endings[g.card.Outcome], Via: g.Via}
	g.w.Header().Set("Content-Type", htmlType)
	g.w.Header().Set("Content-Security-Policy", sharePolicy(g.r.Host, page.FrameURL))
	if g.checkWelcome() != nil {
		page.Ending.BoxPageURL = page.BoxPageURL
		render(g.w, "notice.html", page.Ending)
		return nil
	}
	page.ProductURL = s.desk.ProductURL(g.card)
	if err := CheckViewer(); err != nil && g.card.Open == review.Screen {
		page.ScreenError = sentence(err.Error())
	}
	render(g.w, "share.html", page)
	return nil
}

// sharePolicy names the WebSockets' origins since not every browser takes them for 'self'.
func sharePolicy(host, frameURL string) string {
	return "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; script-src 'self'; style-src 'self' " + hashSource(stylesheet) +
		"; img-src 'self' blob: data:; media-src 'self' blob: data:; connect-src 'self' ws://" + host + " wss://" + host +
		"; frame-src http: https:; form-action 'self' " + frameURL
}

// giveTicket has the browser remember that it had the review open, and for whom. It
// reports whether it has answered, by taking a signed-in person's pass out of the address.
func (s share) giveTicket(g *guest) (answered bool) {
	pass, link := g.r.URL.Query().Get("as"), s.desk.URL(g.card)
	if who, ok := s.tokens.Honour(pass, g.card.Path()); ok {
		g.Via = cmp.Or(who.Name, g.Via)
	}
	http.SetCookie(g.w, &http.Cookie{
		Name: ticketCookie, Value: g.card.Ticket(g.Via), Path: g.card.Path(), MaxAge: ticketAge,
		Secure: strings.HasPrefix(link, "https:"), HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
	if pass != "" {
		http.Redirect(g.w, g.r, link, http.StatusSeeOther)
	}
	return pass != ""
}

func (s share) shot(g *guest) error {
	if err := g.checkWelcome(); err != nil {
		return err
	}
	file, err := s.desk.OpenFile(g.card.ID, review.ShotName)
	if err != nil {
		return err
	}
	defer file.Close()
	g.w.Header().Set("Content-Type", "image/png")
	g.w.Header().Set("Cache-Control", "private, max-age=3600")
	_, _ = io.Copy(g.w, file) // a client that has left needs no more
	return nil
}

// screen holds the box for as long as a guest has its screen open.
func (s share) screen(g *guest) error {
	b, ended, err := s.desk.Live(g.card)
	if g.card.Open != review.Screen {
		err = problem.UnknownLink()
	}
	if err != nil {
		return err
	}
	name := g.Via
	if name == review.ViaLink {
		name = "a person with the review's link"
	}
	holding := false
	screen.Serve(g.w, g.r, b, screen.Viewer{
		Over:     ended,
		Operates: func(bool) bool { return b.HeldBy(g.card.ID) },
		Present: func() error {
			if _, _, err := s.desk.Live(g.card); err != nil {
				return err
			}
			if holding && !b.HeldBy(g.card.ID) {
				return problem.Forbidden.New("", "the box was handed back to its agent")
			}
			holding = true
			return b.HoldForCard(g.card.ID, name)
		},
	})
	return nil
}
