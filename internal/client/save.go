package client

import (
	"context"
	"io"
	"math"
	"net/http"
	"net/url"
	"path/filepath"

	"github.com/boxgate/boxgate/internal/files"
)

// SaveFile replaces a local file with all of the content, or leaves it as it was.
func SaveFile(path string, content io.Reader) error {
	path, err := filepath.Abs(path)
	if err == nil {
		_, err = files.Dir{MaxSize: math.MaxInt64}.Replace(path, content)
	}
	return err
}

// SaveLink saves what a signed link leads to. It asks the endpoint, by whatever name the gateway knows itself.
func (c Client) SaveLink(ctx context.Context, link, path string) error {
	u, err := url.Parse(link)
	if err != nil {
		return err
	}
	reply, err := c.Open(ctx, Request{Method: http.MethodGet, Path: u.EscapedPath(), Query: u.Query()})
	if err != nil {
		return err
	}
	defer reply.Close()
	return SaveFile(path, reply)
}
