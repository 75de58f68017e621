package files

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// A Type is a kind of directory entry.
type Type string

// The types. Other is a device, a FIFO or a socket.
const (
	File      Type = "file"
	Directory Type = "directory"
	Symlink   Type = "symlink"
	Other     Type = "other"
)

// TypeOf returns the type that a mode stands for.
func TypeOf(mode fs.FileMode) Type {
	switch mode.Type() {
	case 0:
		return File
	case fs.ModeDir:
		return Directory
	case fs.ModeSymlink:
		return Symlink
	default:
		return Other
	}
}

// Info describes a directory entry.
type Info struct {
	Name       string    `json:"name"`
	Path       string    `json:"path" doc:"Absolute path."`
	Type       Type      `json:"type" enum:"file,directory,symlink,other"`
	Size       int64     `json:"size" doc:"Size in bytes."`
	Mode       uint32    `json:"mode" doc:"Permission bits as a number: 420 is octal 644."`
	ModifiedAt time.Time `json:"modifiedAt"`
	LinkTarget string    `json:"linkTarget,omitempty" doc:"What a symlink points to."`
	Owner      uint32    `json:"owner" doc:"User id."`
	Group      uint32    `json:"group" doc:"Group id."`
}

func infoOf(abs string, stat fs.FileInfo) Info {
	const lastJSONTime = 253402300799 // the end of the year 9999
	sys, modified := stat.Sys().(*syscall.Stat_t), stat.ModTime()
	info := Info{
		Name: filepath.Base(abs), Path: abs, Type: TypeOf(stat.Mode()), Size: stat.Size(),
		Mode: uint32(stat.Mode().Perm()), Owner: sys.Uid, Group: sys.Gid,
		ModifiedAt: time.Unix(min(max(modified.Unix(), 0), lastJSONTime), int64(modified.Nanosecond())).UTC(),
	}
	if info.Type == Symlink {
		info.LinkTarget, _ = os.Readlink(abs) // empty if it has just gone
	}
	return info
}

// A StatRequest asks about one entry.
type StatRequest struct {
	Path string `json:"path" doc:"What to describe. A symlink is described itself, not followed."`
}

// Stat describes an entry.
func (d Dir) Stat(_ context.Context, req StatRequest) (Info, error) {
	abs, err := d.locateEntry(req.Path)
	if err != nil {
		return Info{}, err
	}
	info, err := lstat(abs)
	return info, PathError(req.Path, err)
}

func lstat(abs string) (Info, error) {
	stat, err := os.Lstat(abs)
	if err != nil {
		return Info{}, err
	}
	return infoOf(abs, stat), nil
}
