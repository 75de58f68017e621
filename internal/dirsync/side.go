// Package dirsync makes one directory like another by sending only what
// differs. Either may be across a network, and may be hostile.
package dirsync

import (
	"context"
	"io"

	"github.com/boxgate/boxgate/internal/files"
)

// A Side is a directory. Each method is one request and one reply. Paths are
// relative to the directory, with slashes, and "" is the directory itself.
type Side interface {
	// Digests sums up each directory of the tree. A tree that does not exist has none.
	Digests(context.Context, DigestsRequest) (DigestsResult, error)
	// Entries lists directories. What is not a directory, or is behind a link, has none.
	Entries(context.Context, EntriesRequest) (EntriesResult, error)
	// Inspect answers what a listing leaves open.
	Inspect(context.Context, InspectRequest) (InspectResult, error)
	// Pack archives paths, and leaves out those that have gone. Its error matches
	// [files.ErrTooLarge] if a file or the archive would pass the side's cap.
	Pack(context.Context, PackRequest) (io.ReadCloser, error)
	// Unpack merges an archive into the directory, which it makes if need be.
	Unpack(ctx context.Context, archive io.Reader) (UnpackResult, error)
	// Amend makes the changes that need no content.
	Amend(context.Context, AmendRequest) (AmendResult, error)
}

// A DigestsRequest asks for a page of digests.
type DigestsRequest struct {
	IncludeIgnored bool   `json:"includeIgnored,omitempty" doc:"Also cover what .gitignore leaves out."`
	After          string `json:"after,omitempty" doc:"The last reply's next."`
}

// A DigestsResult is a page of digests.
type DigestsResult struct {
	Digests map[string]string `json:"digests" doc:"By directory, a digest of its own entries. An empty one equals no other."`
	Next    string            `json:"next,omitempty" doc:"Set if there are more."`
}

// An EntriesRequest asks for a page of entries.
type EntriesRequest struct {
	Dirs  []string `json:"dirs"`
	After []byte   `json:"after,omitempty" doc:"Start after this name in the first directory."`
}

// An EntriesResult is a page of entries.
type EntriesResult struct {
	Entries []Entry `json:"entries"`
	Done    int     `json:"done" doc:"How many of the directories are listed to their end."`
	After   []byte  `json:"after,omitempty" doc:"The last name listed of the one that is not."`
}

// An Entry is what a directory holds under one name.
type Entry struct {
	Path    string     `json:"path"`
	Type    files.Type `json:"type" enum:"file,directory,symlink,other" doc:"Other is what is never synced, .git included."`
	Size    int64      `json:"size,omitempty"`
	Mode    uint32     `json:"mode,omitempty" doc:"Permission bits."`
	ModTime int64      `json:"modTime,omitempty" doc:"Nanoseconds since 1970."`
	Link    []byte     `json:"link,omitempty" doc:"A symlink's target."`
	Ignored bool       `json:"ignored,omitempty"`
	Fresh   bool       `json:"fresh,omitempty" doc:"It changed so lately that an equal time proves nothing."`
	BadName bool       `json:"badName,omitempty" doc:"The name is not UTF-8, and is given escaped."`
}

// An InspectRequest asks about paths.
type InspectRequest struct {
	Hash    []string `json:"hash,omitempty" doc:"Files whose content to hash."`
	Ignores []string `json:"ignores,omitempty" doc:"Paths to check against .gitignore. They need not exist. Those of directories end in a slash."`
}

// An InspectResult answers in the order asked.
type InspectResult struct {
	Hashes  []string `json:"hashes,omitempty" doc:"SHA-256 in hex, or empty for what cannot be read."`
	Ignored []bool   `json:"ignored,omitempty"`
}

// A PackRequest asks for an archive.
type PackRequest struct {
	Paths []string `json:"paths" doc:"What to pack. A directory stands for itself, not for what it holds."`
	Gzip  bool     `json:"gzip,omitempty" doc:"Compress with gzip instead of zstd."`
}

// An UnpackResult counts what an archive held.
type UnpackResult struct {
	Entries int   `json:"entries"`
	Bytes   int64 `json:"bytes" doc:"Bytes of file content."`
}

// An AmendRequest deletes and touches entries, in that order.
type AmendRequest struct {
	Remove []string `json:"remove,omitempty" doc:"Files, symlinks and empty directories to delete, in order."`
	Touch  []Entry  `json:"touch,omitempty" doc:"Files and directories to give this mode and time."`
}

// An AmendResult has nothing to add to success.
type AmendResult struct{}
