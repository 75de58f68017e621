package e2b

import (
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/files"
	"github.com/boxgate/boxgate/internal/problem"
)

const maxEntries = 10000

// An entry is a file, a directory or a link as the SDK sees it.
type entry struct {
	Name          string    `json:"name"`
	Type          string    `json:"type"`
	Path          string    `json:"path"`
	Size          int64     `json:"size,string"`
	Mode          uint32    `json:"mode"`
	Permissions   string    `json:"permissions"`
	Owner         string    `json:"owner"`
	Group         string    `json:"group"`
	ModifiedTime  time.Time `json:"modifiedTime"`
	SymlinkTarget string    `json:"symlinkTarget,omitempty"`
}

// entryOf calls a device or a socket a file, since the SDK would leave it out of a list.
func entryOf(info files.Info, asked string) entry {
	kind, mode := "FILE_TYPE_FILE", fs.FileMode(info.Mode)
	switch info.Type {
	case files.Directory:
		kind, mode = "FILE_TYPE_DIRECTORY", mode|fs.ModeDir
	case files.Symlink:
		kind, mode = "FILE_TYPE_SYMLINK", mode|fs.ModeSymlink
	case files.File, files.Other:
	}
	return entry{
		info.Name, kind, outward(info.Path, asked), info.Size, info.Mode, mode.String(),
		nameOf(info.Owner), nameOf(info.Group), info.ModifiedAt, info.LinkTarget,
	}
}

type pathRequest struct{ Path string }

func stat(c *call, req pathRequest) (object, error) {
	info, err := do[files.Info](c, "stat", api.Args{"path": c.inward(req.Path)})
	return object{"entry": entryOf(info, req.Path)}, err
}

type listRequest struct {
	Path  string
	Depth int
}

func listDir(c *call, req listRequest) (object, error) {
	list, err := do[files.ListResult](c, "ls", api.Args{"path": c.inward(req.Path), "depth": req.Depth, "limit": maxEntries})
	if list.Truncated { // the SDK would take a part for the whole
		return nil, problem.TransferTooLarge.New("List less deeply, or run find.", "%.200s has more entries than the %d that fit in a reply", req.Path, len(list.Entries))
	}
	entries := []entry{}
	for _, info := range list.Entries {
		entries = append(entries, entryOf(info, req.Path))
	}
	return object{"entries": entries}, err
}

func makeDir(c *call, req pathRequest) (object, error) {
	dir, err := do[files.MakeDirResult](c, "mkdir", api.Args{"path": c.inward(req.Path)})
	if err == nil && !dir.Created {
		return nil, withStatus(http.StatusConflict, alreadyExists.New("Nothing was changed.", "%.200s exists", req.Path))
	}
	return object{"entry": entryOf(dir.Info, req.Path)}, err
}

type moveRequest struct{ Source, Destination string }

func move(c *call, req moveRequest) (object, error) {
	info, err := do[files.Info](c, "move", api.Args{"from": c.inward(req.Source), "to": c.inward(req.Destination), "overwrite": true})
	return object{"entry": entryOf(info, req.Destination)}, err
}

// remove is content with what is not there.
func remove(c *call, req pathRequest) (object, error) {
	_, err := do[files.RemoveResult](c, "remove", api.Args{"path": c.inward(req.Path), "recursive": true})
	if problem.Is(err, problem.NotFound) {
		_, err = do[api.OK](c, "boxHealth", nil) // unless that is the box
	}
	return object{}, err
}

type watchRequest struct {
	Path                    string
	Recursive, IncludeEntry bool
	AllowNetworkMounts      bool // no mount is refused anyway
}

func watchDir(s *stream, req watchRequest) error {
	feed, err := do[*box.Feed[files.Event]](s.call, "watch", api.Args{"path": s.inward(req.Path), "recursive": req.Recursive})
	if err != nil {
		return err
	}
	defer feed.Close()
	s.begin(object{"start": object{}}, object{"keepalive": object{}})
	for {
		change, err := feed.Next()
		if err != nil {
			return err
		}
		event := object{"name": change.Name, "type": "EVENT_TYPE_" + strings.ToUpper(change.Type)}
		if req.IncludeEntry {
			if info, err := do[files.Info](s.call, "stat", api.Args{"path": change.Path}); err == nil { // else it has gone
				event["entry"] = entryOf(info, req.Path)
			}
		}
		s.send(object{"filesystem": event})
	}
}
