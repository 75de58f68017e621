package e2b

import (
	"cmp"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"path"
	"strings"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	maxFormFiles = 1000
	// partOverhead is room for a part's boundary and headers, with the longest path.
	partOverhead = 5 << 10
)

// askedPath returns the path in the query of a transfer.
func (c *call) askedPath() (string, error) {
	query, err := c.query("path", "username")
	return query.Get("path"), cmp.Or(err, checkUser(query.Get("username")))
}

func download(c *call) error {
	name, err := c.askedPath()
	if err != nil {
		return err
	}
	file, err := do[*box.Download](c, "downloadFile", api.Args{"path": c.inward(name)})
	if err == nil {
		api.SendDownload(c.w, file)
	}
	return err
}

func upload(c *call) error {
	name, err := c.askedPath()
	if err != nil {
		return err
	}
	for header := range c.r.Header {
		if strings.HasPrefix(header, "X-Metadata-") {
			return unsupported("a file's metadata")
		}
	}
	var written []object
	encoding := c.r.Header.Get("Content-Encoding")
	switch kind, parameters, _ := mime.ParseMediaType(c.r.Header.Get("Content-Type")); {
	case kind != "multipart/form-data":
		written = make([]object, 1)
		written[0], err = c.write(name, api.Encoded{Reader: c.r.Body, Encoding: encoding})
	case encoding != "":
		err = unsupported("a compressed form")
	default:
		written, err = c.writeForm(name, parameters["boundary"])
	}
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, written)
}

func (c *call) write(name string, content io.Reader) (object, error) {
	file, err := api.Do[box.File](c.ctx, c.Gateway, c.who, "uploadFile", c.inBox(api.Args{"path": c.inward(name)}), content)
	return object{"name": path.Base(file.Path), "type": "file", "path": outward(file.Path, name)}, err
}

// writeForm writes the files in order, each whole or not at all. Together they are one transfer.
func (c *call) writeForm(name, boundary string) (written []object, _ error) {
	transfer := &transfer{settings: c.Fleet.Settings()}
	form := multipart.NewReader(io.LimitReader(c.r.Body, transfer.settings.TransferCap+maxFormFiles*partOverhead), boundary)
	for {
		part, err := form.NextRawPart()
		switch {
		case err == io.EOF && len(written) > 0: //nolint:errorlint // a form that was cut off wraps it
			return written, nil
		case err != nil:
			err = problem.Invalid.New("Send it again.", "the form has no file, or could not be read to its end")
		case len(written) == maxFormFiles:
			err = problem.RequestTooLarge.New("Write the rest in another call.", "one call can write %d files", maxFormFiles)
		default:
			var file object
			transfer.file = part
			if file, err = c.write(cmp.Or(name, fileName(part)), transfer); err == nil {
				written = append(written, file)
				continue
			}
		}
		if refusal, ok := errors.AsType[*problem.Error](err); ok && len(written) > 0 {
			err = refusal.Code.New(refusal.Hint, "after %d of the files were written: %s", len(written), refusal.Message)
		}
		return nil, err
	}
}

// formEscapes are those of HTML's forms.
var formEscapes = strings.NewReplacer("%22", `"`, "%0A", "\n", "%0D", "\r")

// fileName keeps the directories, which [multipart.Part.FileName] drops.
func fileName(part *multipart.Part) string {
	_, quoted, _ := strings.Cut(part.Header.Get("Content-Disposition"), `; filename="`)
	name, _, _ := strings.Cut(quoted, `"`)
	return formEscapes.Replace(name)
}

// A transfer fails once its files have passed the cap together.
type transfer struct {
	settings *box.Settings
	file     io.Reader
	size     int64
}

func (t *transfer) Read(p []byte) (int, error) {
	n, err := t.file.Read(p)
	t.size += int64(n)
	return n, cmp.Or(t.settings.CheckTransfer(t.size), err)
}
