package wire

import (
	"errors"
	"io/fs"

	"github.com/boxgate/boxgate/internal/dirsync"
	"github.com/boxgate/boxgate/internal/files"
)

// A Scope is what bounds an operation on files.
type Scope struct {
	Cap int64  `json:"cap"`           // of one transfer
	Dir string `json:"dir,omitempty"` // that is being synced
}

// Scoped is a request with its scope.
type Scoped[In any] struct {
	Scope
	In In `json:"in"`
}

// A FileOp is a method of [files.Dir] or of [dirsync.Local].
type FileOp[In, Out any] = Op[Scoped[In], Out]

// The ops on files.
const (
	// ReadFile's reply is followed by a body: the file, from the offset.
	ReadFile Op[FilePath, FileInfo] = "readFile"
	// WriteFile's request is followed by a body. The file changes only if all of it arrives.
	WriteFile Op[FilePath, FileInfo] = "writeFile"
	// WritePart's and Write's requests are followed by a body too.
	WritePart Op[files.Part, files.Progress]      = "writePart"
	Write     FileOp[FilePath, files.WriteResult] = "write"
	// Watch emits an empty [files.Event] when it is ready, and then each change.
	Watch Op[files.WatchRequest, None] = "watch"

	Read    FileOp[files.ReadRequest, files.ReadResult]       = "read"
	Edit    FileOp[files.EditRequest, files.EditResult]       = "edit"
	List    FileOp[files.ListRequest, files.ListResult]       = "list"
	Glob    FileOp[files.GlobRequest, files.GlobResult]       = "glob"
	Grep    FileOp[files.GrepRequest, files.GrepResult]       = "grep"
	Stat    FileOp[files.StatRequest, files.Info]             = "stat"
	MakeDir FileOp[files.MakeDirRequest, files.MakeDirResult] = "makeDir"
	Move    FileOp[files.MoveRequest, files.Info]             = "move"
	Remove  FileOp[files.RemoveRequest, files.RemoveResult]   = "remove"
)

// The ops of a directory's sync.
const (
	Digests FileOp[dirsync.DigestsRequest, dirsync.DigestsResult] = "digests"
	Entries FileOp[dirsync.EntriesRequest, dirsync.EntriesResult] = "entries"
	Compare FileOp[dirsync.InspectRequest, dirsync.InspectResult] = "compare"
	Amend   FileOp[dirsync.AmendRequest, dirsync.AmendResult]     = "amend"
	// Paths takes whether to include what .gitignore leaves out.
	Paths FileOp[bool, []string] = "paths"
	// Pack's reply, and Unpack's request, are followed by a body: the archive.
	Pack   FileOp[dirsync.PackRequest, None]  = "pack"
	Unpack FileOp[None, dirsync.UnpackResult] = "unpack"
)

// A FilePath is absolute, or relative to the box's root.
type FilePath struct {
	Path   string `json:"path"`
	Offset int64  `json:"offset,omitempty"`
}

// FileInfo describes a file that was read or written.
type FileInfo struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
}

// FileError gives an error of package files its kind.
func FileError(err error) error {
	for cause, kind := range map[error]Kind{
		fs.ErrNotExist: NotFound, fs.ErrExist: Exists,
		files.ErrInvalid: Invalid, files.ErrTooLarge: TooLarge, files.ErrNoSpace: Exhausted,
	} {
		if errors.Is(err, cause) {
			return kind.Errorf("%v", err)
		}
	}
	return err
}
