package dirsync

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/files"
)

// Local is a directory of this machine, as a [Side].
type Local struct {
	Root string // absolute
	Cap  int64  // the most bytes of an archive, and of a file in one
}

func (l Local) tree() *files.Tree { return files.Dir{Root: l.Root}.Tree("") }

// Inspect implements [Side].
func (l Local) Inspect(ctx context.Context, req InspectRequest) (InspectResult, error) {
	c, err := openCursor(l.Root)
	if err != nil {
		return InspectResult{}, files.PathError(l.Root, err)
	}
	defer c.Close()
	var result InspectResult
	tree, buffer := l.tree(), make([]byte, 64<<10)
	for _, path := range req.Ignores {
		path, isDir := strings.CutSuffix(path, "/")
		if err := checkPath(path); err != nil {
			return InspectResult{}, err
		}
		result.Ignored = append(result.Ignored, tree.Ignores(path, isDir))
	}
	for _, path := range req.Hash {
		result.Hashes = append(result.Hashes, hashOf(ctx, c, path, buffer))
	}
	return result, ctx.Err()
}

func hashOf(ctx context.Context, c *cursor, path string, buffer []byte) string {
	dir, stat, err := c.find(path)
	if err != nil || !stat.Mode().IsRegular() {
		return ""
	}
	f, stat, err := openFile(dir, stat.Name())
	if err != nil {
		return ""
	}
	defer f.Close()
	defer context.AfterFunc(ctx, func() { f.Close() })()
	hash := sha256.New()
	if _, err := io.CopyBuffer(hash, io.LimitReader(f, stat.Size()), buffer); err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Amend implements [Side]. It passes over what has gone.
func (l Local) Amend(ctx context.Context, req AmendRequest) (AmendResult, error) {
	c, err := openCursor(l.Root)
	if err != nil {
		return AmendResult{}, files.PathError(l.Root, err)
	}
	defer c.Close()
	for _, path := range req.Remove {
		dir, stat, err := c.find(path)
		if err == nil {
			err = dir.Remove(stat.Name())
		}
		if err != nil && !isGone(err) {
			return AmendResult{}, files.PathError(path, err)
		}
	}
	for _, entry := range req.Touch {
		dir, stat, err := c.find(entry.Path)
		if err == nil && (stat.IsDir() || stat.Mode().IsRegular()) {
			err = touch(dir, stat.Name(), permissions(fs.FileMode(entry.Mode), stat.IsDir()), time.Unix(0, entry.ModTime))
		}
		if err != nil && !isGone(err) {
			return AmendResult{}, files.PathError(entry.Path, err)
		}
	}
	return AmendResult{}, ctx.Err()
}

// permissions drops set-id bits. A directory stays open to its owner, or the next archive could not fill it.
func permissions(mode fs.FileMode, isDir bool) fs.FileMode {
	if isDir {
		mode |= 0o700
	}
	return mode.Perm()
}

func touch(dir *os.Root, name string, mode fs.FileMode, modified time.Time) error {
	if err := dir.Chmod(name, mode); err != nil {
		return err
	}
	return dir.Chtimes(name, time.Time{}, modified)
}
