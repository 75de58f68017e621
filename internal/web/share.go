package web

import (
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"strings"

	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/review"
)

// maxReportBody has room for the longest text with every character escaped.
const maxReportBody = 8 * review.MaxText

// share serves the pages behind share links. The secret in the path is all that
// a visitor needs, and a foreign page cannot know it to forge a request.
type share struct {
	desk *review.Desk
	log  *slog.Logger
}

// NewShare returns the handler of the host [review.PageLabel].
func NewShare(desk *review.Desk, log *slog.Logger) http.Handler {
	s := share{desk, log}
	mux := http.NewServeMux()
	mux.Handle("GET /{id}/{secret}", s.withReview(s.show))
	mux.Handle("GET /{id}/{secret}/{$}", s.withReview(s.show))
	mux.Handle("POST /{id}/{secret}/report", s.withReview(s.report))
	mux.Handle("POST /{id}/{secret}/done", s.withReview(s.done))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { WriteProblem(w, r, problem.UnknownLink()) })
	return mux
}

func (s share) withReview(serve func(http.ResponseWriter, *http.Request, *review.Review) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		keepPrivate(w.Header())
		r.Body = http.MaxBytesReader(w, r.Body, maxReportBody)
		card, err := s.desk.Shared(r.PathValue("id"), r.PathValue("secret"))
		if err = errors.Join(err, problem.CheckNotEarly(r)); err == nil {
			err = serve(w, r, card)
		}
		if err != nil {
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
}

// endings say why a link no longer opens its review.
var endings = map[review.Outcome]notice{
	review.Reported:   {Title: "Report sent", Message: "this review has been answered", Hint: "You can close this page."},
	review.Done:       {Title: "All done", Message: "this review was marked as done", Hint: "You can close this page."},
	review.Superseded: {Title: "There is a newer build", Message: "a newer review has replaced this one", Hint: "Ask for the new link."},
	review.Cancelled:  {Title: "This review has ended", Message: "its box has stopped", Hint: "Ask for a new link."},
}

func (s share) show(w http.ResponseWriter, _ *http.Request, card *review.Review) error {
	frame := s.desk.FrameURL(card)
	w.Header().Set("Content-Type", htmlType)
	w.Header().Set("Content-Security-Policy", basePolicy+"; form-action 'self'; frame-ancestors 'none'; frame-src http: https:")
	if card.Outcome != "" {
		render(w, "notice.html", endings[card.Outcome])
		return nil
	}
	render(w, "share.html", struct {
		*review.Review
		ShareURL, FrameURL string
	}{card, s.desk.ShareURL(card), frame})
	return nil
}

func (s share) report(w http.ResponseWriter, r *http.Request, card *review.Review) error {
	text, err := readText(r)
	if err != nil {
		return err
	}
	return s.answer(w, r, card, text)
}

func (s share) answer(w http.ResponseWriter, r *http.Request, card *review.Review, text string) error {
	report, err := s.desk.Answer(card, review.Message{Text: text, Via: "link"})
	if err == nil {
		s.confirm(w, r, card, review.Reported, report.ID)
	}
	return err
}

func (s share) done(w http.ResponseWriter, r *http.Request, card *review.Review) error {
	text, err := readText(r)
	if err != nil {
		return err
	}
	if !review.Blank(text) { // someone who writes a note and then presses Done still means it to be read
		return s.answer(w, r, card, text)
	}
	err = s.desk.Finish(card)
	if err == nil {
		s.confirm(w, r, card, review.Done, "")
	}
	return err
}

func fromForm(r *http.Request) bool {
	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	return kind == "multipart/form-data"
}

func readText(r *http.Request) (string, error) {
	text, err := decodeText(r)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return "", problem.RequestTooLarge.New("Shorten it.", "text: the limit is %d bytes", review.MaxText)
	}
	if empty := errors.Is(err, io.EOF) && !fromForm(r); err != nil && !empty {
		return "", problem.Invalid.New(`Send {"text": "…"}.`, "the report could not be read: %v", err)
	}
	return text, nil
}

// decodeText takes the page's form, and reads any other body as JSON, whatever curl calls it.
func decodeText(r *http.Request) (string, error) {
	if fromForm(r) {
		err := r.ParseMultipartForm(maxReportBody)
		return strings.ReplaceAll(r.PostForm.Get("text"), "\r\n", "\n"), err // a form sends every line end so
	}
	var body struct {
		Text string `json:"text"`
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields() // or a part of the report would be lost unseen
	err := decoder.Decode(&body)
	return body.Text, err
}

func (s share) confirm(w http.ResponseWriter, r *http.Request, card *review.Review, outcome review.Outcome, reportID string) {
	if fromForm(r) && wantsHTML(r) {
		http.Redirect(w, r, s.desk.ShareURL(card), http.StatusSeeOther)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(struct { // a client that has left needs no answer
		ReviewID string         `json:"reviewId"`
		Outcome  review.Outcome `json:"outcome"`
		ReportID string         `json:"reportId,omitempty"`
	}{card.ID, outcome, reportID})
}
