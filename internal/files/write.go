package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
)

// A WriteRequest gives a file its whole content.
type WriteRequest struct {
	Path    string `json:"path" doc:"The file to create or overwrite. Missing parent directories are made."`
	Content string `json:"content" doc:"The whole new content, written exactly as given, in UTF-8."`
}

// A WriteResult says what a write changed.
type WriteResult struct {
	Path         string `json:"path" doc:"Absolute path."`
	BytesWritten int64  `json:"bytesWritten"`
	Created      bool   `json:"created" doc:"The file did not exist before."`
	Diff         string `json:"diff" doc:"Unified diff of the change, cut if it is long."`
}

// Write creates or overwrites a file, as [Dir.Replace] does.
func (d Dir) Write(_ context.Context, req WriteRequest) (WriteResult, error) {
	abs, err := d.Locate(req.Path)
	if err != nil {
		return WriteResult{}, err
	}
	target := followLinks(abs)
	defer lock(target)()
	old, oldErr := d.readWhole(target, 0)
	stat, err := d.replace(target, strings.NewReader(req.Content), os.Rename)
	if err != nil {
		return WriteResult{}, PathError(req.Path, err)
	}
	result := WriteResult{Path: abs, BytesWritten: stat.Size(), Created: errors.Is(oldErr, fs.ErrNotExist)}
	if before, _, err := decode(old); err == nil && (oldErr == nil || result.Created) {
		result.Diff = d.diff(abs, before, req.Content)
	} else {
		result.Diff = "[no diff: the old content was binary, unreadable or over the cap]\n"
	}
	return result, nil
}
