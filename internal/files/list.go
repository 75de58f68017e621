package files

import (
	"context"
)

const (
	usualEntries = 1000
	maxEntries   = 10000
	maxListDepth = 64
)

// A ListRequest asks what a directory holds.
type ListRequest struct {
	Path  string `json:"path,omitempty" doc:"The directory to list. Default: the working directory."`
	Depth int    `json:"depth,omitempty" minimum:"0" maximum:"64" doc:"How many levels to list. Default 1: only the directory's own entries."`
	Limit int    `json:"limit,omitempty" minimum:"0" maximum:"10000" doc:"The most entries to return. Default 1000."`
}

// A ListResult holds a directory's entries.
type ListResult struct {
	Cwd       string `json:"cwd,omitempty" doc:"The working directory."`
	Entries   []Info `json:"entries" doc:"Level by level, in order of name. Hidden and ignored entries are included."`
	Truncated bool   `json:"truncated" doc:"There are more entries."`
}

// List goes level by level, so that one large subdirectory cannot crowd out the top.
func (d Dir) List(ctx context.Context, req ListRequest) (ListResult, error) {
	const fixedFields, maxReply = 140, 960 << 10 // bytes of JSON
	result, room := ListResult{Entries: []Info{}, Cwd: d.Root}, maxReply
	top, err := d.Locate(req.Path)
	if err != nil {
		return ListResult{}, err
	}
	limit, level := bounded(req.Limit, usualEntries, maxEntries), []string{top}
	for depth := range bounded(req.Depth, 1, maxListDepth) {
		var next []string
		for _, dir := range level {
			children, err := readDir(dir)
			if err != nil && depth == 0 {
				return ListResult{}, PathError(req.Path, err)
			}
			for _, child := range children {
				info, err := lstat(join(dir, child.Name()))
				if err != nil { // it has just gone
					continue
				}
				room -= fixedFields + len(info.Name) + len(info.Path) + len(info.LinkTarget)
				if result.Truncated = room < 0 || len(result.Entries) == limit; result.Truncated {
					return result, nil
				}
				result.Entries = append(result.Entries, info)
				if info.Type == Directory {
					next = append(next, info.Path)
				}
			}
		}
		level = next
	}
	return result, ctx.Err()
}
