package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/boxgate/boxgate/internal/dirsync"
	"github.com/boxgate/boxgate/internal/files"
	"github.com/boxgate/boxgate/internal/problem"
)

// A boxDir is a directory of a box, as a [dirsync.Side].
type boxDir struct {
	client Client
	path   string
}

func (d boxDir) request(step string, body any) Request {
	return Request{Method: http.MethodPost, Path: InBox + "/sync" + step, Query: url.Values{"dest": {d.path}}, Body: body}
}

func (d boxDir) Digests(ctx context.Context, req dirsync.DigestsRequest) (dirsync.DigestsResult, error) {
	return Call[dirsync.DigestsResult](ctx, d.client, d.request("/digests", req))
}

func (d boxDir) Entries(ctx context.Context, req dirsync.EntriesRequest) (dirsync.EntriesResult, error) {
	return Call[dirsync.EntriesResult](ctx, d.client, d.request("/entries", req))
}

func (d boxDir) Inspect(ctx context.Context, req dirsync.InspectRequest) (dirsync.InspectResult, error) {
	return Call[dirsync.InspectResult](ctx, d.client, d.request("/inspect", req))
}

func (d boxDir) Amend(ctx context.Context, req dirsync.AmendRequest) (dirsync.AmendResult, error) {
	return Call[dirsync.AmendResult](ctx, d.client, d.request("/amend", req))
}

func (d boxDir) Unpack(ctx context.Context, archive io.Reader) (dirsync.UnpackResult, error) {
	return Call[dirsync.UnpackResult](ctx, d.client, d.request("", archive))
}

func (d boxDir) Pack(ctx context.Context, req dirsync.PackRequest) (io.ReadCloser, error) {
	reply, err := d.client.Open(ctx, d.request("/pack", req))
	if problem.Is(err, problem.TransferTooLarge) {
		err = errors.Join(err, files.ErrTooLarge)
	}
	return reply, err
}
