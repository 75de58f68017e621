package api

import (
	"context"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/files"
	"github.com/boxgate/boxgate/policies/abi"
)

// FileRef names a file in a box.
type FileRef struct {
	BoxRef
	Path string `query:"path" required:"true" doc:"A relative path is under /work"`
}

// Content is the raw body of an upload.
type Content struct {
	Encoding string `header:"Content-Encoding" doc:"gzip or zstd"`
	Length   int64  `header:"Content-Length" hidden:"true"`
	body     io.Reader
}

// Resolve implements [huma.Resolver]. It takes the body unread, so that a refusal costs nothing.
func (in *Content) Resolve(ctx huma.Context) []error {
	in.setContent(ctx.BodyReader())
	return nil
}

// Encoded is the content of an upload that has a Content-Encoding, for [Operation.Call].
type Encoded struct {
	io.Reader
	Encoding string
}

func (in *Content) setContent(body io.Reader) {
	in.body = body
	if encoded, ok := body.(Encoded); ok {
		in.Encoding = encoded.Encoding
	}
}

// consume gives the content, decoded, to a function.
func consume[Out any](c call, in *Content, take func(io.Reader) (Out, error)) (out Out, err error) {
	content, err := decode(in.body, in.Encoding, in.Length, c.Fleet.Settings())
	if err != nil {
		return out, err
	}
	defer content.Close()
	return take(content)
}

type uploadInput struct {
	FileRef
	Content
}

var uploadFile = operation[uploadInput, box.File]{
	name: "uploadFile", summary: "Write the request's body to a file",
	method: http.MethodPut, path: "/v1/boxes/{id}/files",
	roles: agents, changes: always[uploadInput],
	check: func(in *uploadInput) error { return box.CheckFilePath(in.Path) },
	judge: func(ctx context.Context, c call, in *uploadInput) error {
		return c.docket().transfer(ctx, abi.Upload, in.Path)
	},
	run: func(ctx context.Context, c call, in *uploadInput) (box.File, error) {
		return consume(c, &in.Content, func(content io.Reader) (box.File, error) { return c.box.Upload(ctx, in.Path, content) })
	},
}

var downloadFile = operation[FileRef, *box.Download]{
	name: "downloadFile", summary: "Read a file",
	method: http.MethodGet, path: "/v1/boxes/{id}/files",
	roles: everyone,
	check: func(in *FileRef) error { return box.CheckFilePath(in.Path) },
	judge: func(ctx context.Context, c call, in *FileRef) error {
		return c.docket().transfer(ctx, abi.Download, in.Path)
	},
	run: func(ctx context.Context, c call, in *FileRef) (*box.Download, error) {
		return c.box.Download(ctx, in.Path)
	},
}

// PartRef names a place in a file that is too large for one transfer.
type PartRef struct {
	FileRef
	Offset int64 `query:"offset" minimum:"0"`
}

type uploadPartInput struct {
	PartRef
	Content
	SHA256 string `query:"sha256" required:"true" pattern:"^[0-9a-f]{64}$" patternDescription:"the whole file's SHA-256 in hex"`
	Size   int64  `query:"size" required:"true" minimum:"1" doc:"The whole file's"`
}

var uploadPart = operation[uploadPartInput, files.Progress]{
	name: "uploadPart", summary: "Add a part of a file over the cap, if it is the one that comes next",
	method: http.MethodPut, path: "/v1/boxes/{id}/files/parts",
	roles: agents, changes: always[uploadPartInput],
	check: func(in *uploadPartInput) error { return box.CheckFilePath(in.Path) },
	judge: func(ctx context.Context, c call, in *uploadPartInput) error {
		return c.docket().transfer(ctx, abi.Upload, in.Path)
	},
	run: func(ctx context.Context, c call, in *uploadPartInput) (files.Progress, error) {
		return consume(c, &in.Content, func(content io.Reader) (files.Progress, error) {
			return c.box.UploadPart(ctx, files.Part{Path: c.box.Root().Abs(in.Path), SHA256: in.SHA256, Size: in.Size, Offset: in.Offset}, content)
		})
	},
}

var downloadPart = operation[PartRef, *box.Download]{
	name: "downloadPart", summary: "Read as much of a file, from an offset, as the cap allows",
	method: http.MethodGet, path: "/v1/boxes/{id}/files/parts",
	roles: everyone,
	check: func(in *PartRef) error { return box.CheckFilePath(in.Path) },
	judge: func(ctx context.Context, c call, in *PartRef) error {
		return c.docket().transfer(ctx, abi.Download, in.Path)
	},
	run: func(ctx context.Context, c call, in *PartRef) (*box.Download, error) {
		return c.box.DownloadPart(ctx, in.Path, in.Offset)
	},
}
