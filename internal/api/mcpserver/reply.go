package mcpserver

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/files"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/review"
)

// What models take of the pictures in a report. The rest are there by their links.
const (
	maxPictures     = 6
	maxPictureBytes = 3 << 20 // together
)

var pictureTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// reply puts a result or an error in one block of JSON, which is what clients parse. Pictures follow it.
func (s *Server) reply(result any, err error) *mcp.CallToolResult {
	var pictures []mcp.Content
	if err != nil {
		refusal := problem.From(err, s.Log)
		result = struct {
			*problem.Error
			Status int `json:"status"`
		}{refusal, refusal.GetStatus()}
	}
	switch r := result.(type) {
	case box.Result:
		if r.ExitCode == nil {
			result = struct {
				box.Result
				Hint string `json:"hint"`
			}{r, "It is still running, or waits for an approval that sandbox_status lists. Do not run it again: call sandbox_procs with this execId, and the action wait, logs, input or stop."}
		}
	case files.ReadResult:
		if image, _ := base64.StdEncoding.DecodeString(r.Base64); len(image) > 0 {
			r.Base64, pictures = "", []mcp.Content{&mcp.ImageContent{MIMEType: r.Mime, Data: image}}
			result = r
		}
	case api.Shot:
		r.PNG, pictures = nil, []mcp.Content{&mcp.ImageContent{MIMEType: r.Mime, Data: r.PNG}}
		result = r
	case api.Round:
		pictures = s.picturesIn(r.ReviewID, r.FromHuman)
	case api.Report:
		pictures = s.picturesIn(r.ReviewID, r.FromHuman)
	}
	return &mcp.CallToolResult{IsError: err != nil, Content: append([]mcp.Content{&mcp.TextContent{Text: encode(result)}}, pictures...)}
}

func encode(result any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(result) // REST encodes the same results
	return text.String()
}

// picturesIn returns those of the latest messages first, and of each its drawings first.
func (s *Server) picturesIn(reviewID string, messages []review.Message) (pictures []mcp.Content) {
	room := int64(maxPictureBytes)
	for _, message := range slices.Backward(messages) {
		for _, a := range message.Attachments() {
			if a.Bytes > room || len(pictures) == maxPictures || !strings.HasPrefix(a.Type, "image/") {
				continue
			}
			content := s.read(reviewID, a)
			if kind := api.MediaType(bytes.NewReader(content)); slices.Contains(pictureTypes, kind) {
				pictures, room = append(pictures, &mcp.ImageContent{MIMEType: kind, Data: content}), room-a.Bytes
			}
		}
	}
	return pictures
}

// read returns nothing of a file that cannot be read, whose link will say why.
func (s *Server) read(reviewID string, a *review.Attachment) []byte {
	file, err := s.Desk.OpenFile(reviewID, a.ID)
	if err != nil {
		return nil
	}
	defer file.Close()
	content := make([]byte, a.Bytes)
	if _, err := io.ReadFull(file, content); err != nil {
		return nil
	}
	return content
}
