package files

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// A MakeDirRequest asks for a directory.
type MakeDirRequest struct {
	Path string `json:"path" doc:"The directory to make, with any missing parents. It may exist already."`
}

// A MakeDirResult describes the directory.
type MakeDirResult struct {
	Info
	Created bool `json:"created" doc:"The directory did not exist before."`
}

// MakeDir makes a directory and its parents.
func (d Dir) MakeDir(_ context.Context, req MakeDirRequest) (MakeDirResult, error) {
	abs, err := d.Locate(req.Path)
	if err != nil {
		return MakeDirResult{}, err
	}
	old, missing := os.Stat(abs)
	if missing == nil && !old.IsDir() {
		return MakeDirResult{}, PathError(req.Path, Errorf(fs.ErrExist, "exists and is not a directory"))
	}
	if err := os.MkdirAll(abs, 0o777); err != nil {
		return MakeDirResult{}, PathError(req.Path, err)
	}
	info, err := lstat(abs)
	return MakeDirResult{info, missing != nil}, PathError(req.Path, err)
}

// A MoveRequest renames an entry.
type MoveRequest struct {
	From      string `json:"from" doc:"The file, directory or symlink to move."`
	To        string `json:"to" doc:"Its new path, name included. Missing parent directories are made."`
	Overwrite bool   `json:"overwrite,omitempty" doc:"Replace a file that is at the new path. A directory is never replaced."`
}

// Move renames an entry within a file system, and describes it in its new place.
func (d Dir) Move(ctx context.Context, req MoveRequest) (Info, error) {
	from, fromErr := d.locateEntry(req.From)
	to, toErr := d.locateEntry(req.To)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return Info{}, err
	}
	if err := d.checkExpendable(from); err != nil {
		return Info{}, PathError(req.From, err)
	}
	switch old, err := os.Lstat(to); {
	case err != nil:
	case old.IsDir():
		return Info{}, PathError(req.To, Errorf(fs.ErrExist, "is a directory; give the whole new path, name included"))
	case !req.Overwrite:
		return Info{}, PathError(req.To, Errorf(fs.ErrExist, "exists; set overwrite to replace it"))
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return Info{}, PathError(req.To, err)
	}
	err := os.Rename(from, to)
	if errors.Is(err, syscall.EXDEV) {
		err = Errorf(ErrInvalid, "these are on different file systems; run mv instead")
	}
	if err != nil {
		return Info{}, PathError(req.From+" to "+req.To, err)
	}
	return d.Stat(ctx, StatRequest{req.To})
}

// A RemoveRequest deletes an entry.
type RemoveRequest struct {
	Path      string `json:"path" doc:"What to delete. A symlink is deleted itself, not what it points to."`
	Recursive bool   `json:"recursive,omitempty" doc:"Delete a directory with all that is in it."`
}

// A RemoveResult names what was deleted.
type RemoveResult struct {
	Path string `json:"path" doc:"Absolute path."`
}

// Remove deletes an entry, unless it is Root or a directory above it.
func (d Dir) Remove(_ context.Context, req RemoveRequest) (RemoveResult, error) {
	abs, err := d.locateEntry(req.Path)
	if err != nil {
		return RemoveResult{}, err
	}
	err = d.checkExpendable(abs)
	if err == nil && req.Recursive {
		err = os.RemoveAll(abs)
	} else if err == nil {
		if err = os.Remove(abs); errors.Is(err, syscall.ENOTEMPTY) {
			err = Errorf(ErrInvalid, "is a directory that is not empty; set recursive to delete all in it")
		}
	}
	return RemoveResult{abs}, PathError(req.Path, err)
}

// checkExpendable compares files and not names, since links give Root many names.
func (d Dir) checkExpendable(abs string) error {
	entry, err := os.Lstat(abs)
	if err != nil {
		return err
	}
	resolved, _ := filepath.EvalSymlinks(d.Root)
	for _, root := range []string{d.Root, resolved} {
		for dir := range upFrom(root) {
			if stat, err := os.Lstat(dir); err == nil && os.SameFile(stat, entry) {
				return Errorf(ErrInvalid, "is the working directory or above it, and must stay; name the entries in it instead")
			}
		}
	}
	return nil
}
