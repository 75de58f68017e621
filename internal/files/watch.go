package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/fsnotify/fsnotify"
)

const maxWatchedDirs = 16384

// A WatchRequest asks to be told of changes.
type WatchRequest struct {
	Path      string `json:"path" doc:"The directory to watch."`
	Recursive bool   `json:"recursive,omitempty" doc:"Also watch its subdirectories, new ones included."`
}

// An Event is one change.
type Event struct {
	Type string `json:"type" enum:"create,write,remove,rename,chmod" doc:"A move is a rename of the old name and a create of the new one."`
	Name string `json:"name" doc:"The path from the watched directory."`
	Path string `json:"path" doc:"Absolute path."`
}

type watch struct {
	*fsnotify.Watcher
	top       string
	recursive bool
	emit      func(Event) error
	dirs      map[string]bool
	replacing string // the directory in which a temporary file was just renamed
}

// Watch calls ready once no change can be missed, and then emit for each. It
// always ends in an error: that of ctx or emit, or why changes would be missed.
// What is made in a new directory at once may be reported twice.
func (d Dir) Watch(ctx context.Context, req WatchRequest, ready func(), emit func(Event) error) error {
	top, err := d.Locate(req.Path)
	if err != nil {
		return err
	}
	w := &watch{top: top, recursive: req.Recursive, emit: emit, dirs: map[string]bool{}}
	stat, err := os.Stat(w.top)
	if err == nil && !stat.IsDir() {
		err = syscall.ENOTDIR
	}
	if err == nil {
		w.Watcher, err = fsnotify.NewWatcher()
	}
	if err != nil {
		return PathError(req.Path, err)
	}
	defer w.Close()
	if err = w.add(w.top, false); err == nil {
		ready()
	}
	for err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case event := <-w.Events:
			err = w.handle(event)
		case err = <-w.Errors:
			if errors.Is(err, fsnotify.ErrEventOverflow) {
				err = Errorf(ErrTooLarge, "changes came faster than they were read, and some were lost; list it and watch again")
			} else if errors.Is(err, syscall.EINVAL) { // from dropping the watch of a directory that has gone
				err = nil
			}
		}
	}
	return PathError(req.Path, err)
}

// add watches a directory. What a new one holds was made before it could be watched, so it is announced.
func (w *watch) add(dir string, isNew bool) error {
	if w.dirs[dir] = true; len(w.dirs) > maxWatchedDirs {
		return Errorf(ErrTooLarge, "has more than %d directories; watch a part of it", maxWatchedDirs)
	}
	switch err := w.Add(dir); {
	case errors.Is(err, syscall.ENOSPC):
		return Errorf(ErrNoSpace, "the system allows no more watches; watch fewer directories")
	case errors.Is(err, fs.ErrNotExist) && dir != w.top:
		return nil
	case err != nil || !w.recursive:
		return err
	}
	children, _ := readDir(dir) // it could be watched, so it has just gone
	for _, child := range children {
		var err error
		if isNew {
			err = w.announce("create", join(dir, child.Name()))
		}
		if err == nil && child.IsDir() {
			err = w.add(join(dir, child.Name()), isNew)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// drop forgets a directory and those under it, whose watches would go on under their old names.
func (w *watch) drop(gone string) {
	for dir := range w.dirs {
		if rest, ok := strings.CutPrefix(dir, gone); ok && (rest == "" || rest[0] == '/') {
			_ = w.Remove(dir) // the system may have done so
			delete(w.dirs, dir)
		}
	}
}

func (w *watch) handle(event fsnotify.Event) error {
	path := filepath.Clean(event.Name)
	// A file that is replaced whole is only seen to appear, but it was written.
	if event.Has(fsnotify.Create) && w.replacing == filepath.Dir(path) {
		event.Op |= fsnotify.Write
	}
	if w.replacing = ""; event.Has(fsnotify.Rename) && isTemp(path) {
		w.replacing = filepath.Dir(path)
	}
	for _, op := range [...]fsnotify.Op{fsnotify.Create, fsnotify.Write, fsnotify.Chmod, fsnotify.Rename, fsnotify.Remove} {
		if event.Has(op) {
			if err := w.announce(strings.ToLower(op.String()), path); err != nil {
				return err
			}
		}
	}
	switch gone := event.Has(fsnotify.Remove | fsnotify.Rename); {
	case gone && path == w.top:
		return Errorf(fs.ErrNotExist, "was removed or moved")
	case gone && w.dirs[path]:
		w.drop(path)
	case event.Has(fsnotify.Create) && w.recursive:
		if stat, err := os.Lstat(path); err == nil && stat.IsDir() {
			return w.add(path, true)
		}
	}
	return nil
}

func (w *watch) announce(change, path string) error {
	if isTemp(path) {
		return nil
	}
	name, _ := filepath.Rel(w.top, path) // both are absolute
	return w.emit(Event{Type: change, Name: name, Path: path})
}

func isTemp(path string) bool { return strings.HasPrefix(filepath.Base(path), TempPrefix) }
