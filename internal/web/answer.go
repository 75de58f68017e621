package web

import (
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/review"
)

// This file is what a share page sends.

// maxReportBody has room for the longest text and transcript with every character escaped.
const maxReportBody = 20 * review.MaxText

type sending struct {
	review.Content
	SendID string `json:"sendId"`
}

func (s share) upload(g *guest) error {
	if err := g.checkWelcome(); err != nil {
		return err
	}
	offset, err := strconv.ParseInt(g.r.URL.Query().Get("offset"), 10, 64)
	if err != nil {
		return problem.Invalid.New("Begin with offset=0.", "offset: it is not a number")
	}
	if g.r.ContentLength > review.MaxPart {
		return errLargePart
	}
	part := &watchedBody{Reader: http.MaxBytesReader(g.w, g.r.Body, review.MaxPart)}
	size, err := s.desk.Append(g.card, g.r.PathValue("file"), offset, part)
	if err == nil {
		_, _ = io.Copy(io.Discard, part) // of a part that was not the next, or a browser would not see the reply
	}
	if _, over := errors.AsType[*http.MaxBytesError](part.err); over {
		return errLargePart
	} else if part.err != nil {
		return problem.Invalid.New("Send it again.", "the part could not be read to its end")
	}
	if err == nil {
		writeJSON(g.w, map[string]int64{"bytes": size})
	}
	return err
}

var errLargePart = problem.RequestTooLarge.New("Send it in smaller parts.", "a part may have %d bytes", review.MaxPart)

// A watchedBody tells the sender's faults from the disk's.
type watchedBody struct {
	io.Reader
	err error
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if !errors.Is(err, io.EOF) {
		b.err = errors.Join(b.err, err)
	}
	return n, err
}

func (s share) report(g *guest) error {
	content, err := g.read()
	if err != nil {
		return err
	}
	return s.answer(g, content)
}

func (s share) answer(g *guest, content review.Content) error {
	reportID, err := s.desk.Answer(g.card, g.Sender, content)
	if err == nil {
		s.confirm(g, review.Reported, reportID)
	}
	return err
}

func (s share) done(g *guest) error {
	content, err := g.read()
	if err != nil {
		return err
	}
	if !content.Empty() { // someone who writes a note and then presses Done still means it to be read
		return s.answer(g, content)
	}
	if g.card.Outcome != review.Done { // else it is a repeat
		err = s.desk.Finish(g.card)
	}
	if err == nil {
		s.confirm(g, review.Done, "")
	}
	return err
}

func (g *guest) fromForm() bool {
	kind, _, _ := mime.ParseMediaType(g.r.Header.Get("Content-Type"))
	return kind == "multipart/form-data"
}

func (g *guest) read() (review.Content, error) {
	g.r.Body = http.MaxBytesReader(g.w, g.r.Body, maxReportBody)
	sent, err := g.decode()
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return review.Content{}, problem.RequestTooLarge.New("Shorten it.", "text: the limit is %d bytes", review.MaxText)
	}
	if empty := errors.Is(err, io.EOF) && !g.fromForm(); err != nil && !empty {
		return review.Content{}, problem.Invalid.New(`Send {"text": "…"}.`, "the report could not be read: %v", err)
	}
	g.SendID = sent.SendID
	return sent.Content, nil
}

// decode takes the form of a page without scripts, and reads any other body as JSON, whatever curl calls it.
func (g *guest) decode() (sent sending, err error) {
	if g.fromForm() {
		if err = g.r.ParseMultipartForm(maxReportBody); err == nil && len(g.r.MultipartForm.File) > 0 {
			err = errors.New("a form takes only text; files go up first, each by a PUT")
		}
		sent.Text = strings.ReplaceAll(g.r.PostForm.Get("text"), "\r\n", "\n") // a form sends every line end so
		return sent, err
	}
	decoder := json.NewDecoder(g.r.Body)
	decoder.DisallowUnknownFields() // or a part of the report would be lost unseen
	err = decoder.Decode(&sent)
	return sent, err
}

func (s share) confirm(g *guest, outcome review.Outcome, reportID string) {
	if g.fromForm() && wantsHTML(g.r) {
		http.Redirect(g.w, g.r, s.desk.URL(g.card), http.StatusSeeOther)
		return
	}
	writeJSON(g.w, struct {
		ReviewID string         `json:"reviewId"`
		Outcome  review.Outcome `json:"outcome"`
		ReportID string         `json:"reportId,omitempty"`
	}{g.card.ID, outcome, reportID})
}

func writeJSON(w http.ResponseWriter, reply any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply) // a client that has left needs no answer
}
