package api

import (
	"context"
	"io"
	"net/http"
	"strconv"

	"github.com/boxgate/boxgate/policies/abi"

	"github.com/danielgtaylor/huma/v2"

	"github.com/boxgate/boxgate/internal/box"
)

// FileRef names a file in a box.
type FileRef struct {
	BoxRef
	Path string `query:"path" required:"true" doc:"A relative path is under /work"`
}

type uploadInput struct {
	FileRef
	Encoding string `header:"Content-Encoding" doc:"gzip or zstd"`
	Length   int64  `header:"Content-Length" hidden:"true"`
	content  io.Reader
}

// Resolve implements [huma.Resolver]. It takes the body unread, so that a refusal costs nothing.
func (in *uploadInput) Resolve(ctx huma.Context) []error {
	in.content = ctx.BodyReader()
	return nil
}

var uploadFile = operation[uploadInput, box.File]{
	name: "uploadFile", summary: "Write the request's body to a file",
	method: http.MethodPut, path: "/v1/boxes/{id}/files",
	roles: agents, changes: always[uploadInput],
	judge: func(ctx context.Context, c call, in *uploadInput) error {
		return c.docket().transfer(ctx, abi.Upload, in.Path)
	},
	run: func(ctx context.Context, c call, in *uploadInput) (box.File, error) {
		content, err := decode(in.content, in.Encoding, in.Length, c.Fleet.Settings())
		if err != nil {
			return box.File{}, err
		}
		defer content.Close()
		return c.box.Upload(ctx, in.Path, content)
	},
}

var downloadFile = operation[FileRef, func(huma.Context)]{
	name: "downloadFile", summary: "Read a file",
	method: http.MethodGet, path: "/v1/boxes/{id}/files",
	roles: everyone,
	judge: func(ctx context.Context, c call, in *FileRef) error {
		return c.docket().transfer(ctx, abi.Download, in.Path)
	},
	run: func(ctx context.Context, c call, in *FileRef) (func(huma.Context), error) {
		download, err := c.box.Download(ctx, in.Path)
		if err != nil {
			return nil, err
		}
		return func(response huma.Context) {
			defer download.Close()
			// A box's file must never run as a page of the gateway.
			response.SetHeader("Content-Type", "application/octet-stream")
			response.SetHeader("Content-Disposition", "attachment")
			response.SetHeader("Content-Length", strconv.FormatInt(download.Size, 10))
			if _, err := io.CopyN(response.BodyWriter(), download, download.Size); err != nil {
				panic(http.ErrAbortHandler) // a file that was cut off must not look whole
			}
		}, nil
	},
}
