package api

import (
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/review"
)

const attachmentLife = time.Hour

// attachmentQuery is all that a link to an attachment says, and all of it is signed.
func attachmentQuery(reviewID, id, name, bytes string) url.Values {
	return url.Values{"review": {reviewID}, "file": {id}, "name": {name}, "bytes": {bytes}}
}

func (c call) attachmentURL(reviewID string, a *review.Attachment) string {
	return c.signLink(attachmentQuery(reviewID, a.ID, a.Name, strconv.FormatInt(a.Bytes, 10)), attachmentLife)
}

// sendAttachment answers a signed link to a report's file.
func (g *Gateway) sendAttachment(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	if _, err := g.honourLink(r, attachmentQuery(query.Get("review"), query.Get("file"), query.Get("name"), query.Get("bytes"))); err != nil {
		return err
	}
	file, err := g.Desk.OpenFile(query.Get("review"), query.Get("file"))
	if err != nil {
		return err
	}
	defer file.Close()
	size, _ := strconv.ParseInt(query.Get("bytes"), 10, 64) // it is signed
	content := io.NewSectionReader(file, 0, size)           // its uploader may have gone on since
	offerAs(w.Header(), query.Get("name"), MediaType(content))
	http.ServeContent(w, r, "", time.Time{}, content)
	return nil
}

// MediaType returns the type that content really has if that is a picture, a film or a sound. None of those can hold a script.
func MediaType(content io.ReaderAt) string {
	head := make([]byte, 512)
	n, _ := content.ReadAt(head, 0) // it may be shorter
	kind := http.DetectContentType(head[:n])
	if family, _, _ := strings.Cut(kind, "/"); family == "image" || family == "video" || family == "audio" || kind == "application/ogg" {
		return kind
	}
	return binaryType
}
