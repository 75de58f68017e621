package files

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	usualPaths = 1000
	maxPaths   = 100_000
	maxPattern = 8 << 10
)

// A GlobRequest looks for files by name.
type GlobRequest struct {
	Pattern        string `json:"pattern" doc:"A pattern with *, ?, [abc], {a,b} and **. '*.go' matches in path itself, '**/*.go' at any depth."`
	Path           string `json:"path,omitempty" doc:"The directory to search. Default: the working directory."`
	Limit          int    `json:"limit,omitempty" minimum:"0" maximum:"100000" doc:"The most paths to return. Default 1000."`
	IncludeIgnored bool   `json:"includeIgnored,omitempty" doc:"Also find what .gitignore leaves out."`
}

// A GlobResult lists files.
type GlobResult struct {
	Count     int    `json:"count" doc:"How many paths are in output."`
	Output    string `json:"output" doc:"One path a line, sorted; relative if under the working directory. Directories are not listed."`
	Truncated bool   `json:"truncated" doc:"More files match: narrow the pattern or raise limit."`
}

// Glob finds the files whose paths match a pattern.
func (d Dir) Glob(ctx context.Context, req GlobRequest) (GlobResult, error) {
	if err := checkGlob("pattern", req.Pattern); err != nil {
		return GlobResult{}, err
	}
	start := Dir{Root: d.resolve(req.Path)}
	if _, err := os.Stat(start.Root); err != nil {
		return GlobResult{}, PathError(req.Path, err)
	}
	base, pattern := doublestar.SplitPattern(req.Pattern)
	depth := strings.Count(pattern, "/") + 1
	if strings.Contains(pattern, "**") {
		depth = math.MaxInt
	}
	top, err := d.Locate(start.resolve(base))
	if err != nil {
		return GlobResult{}, err
	}
	tree := d.Tree(top)
	paths, err := tree.find(ctx, req.IncludeIgnored, depth, globMatcher(pattern))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return GlobResult{}, PathError(d.shorten(tree.abs), err)
	}
	out := page{room: maxText}
	for _, path := range paths[:min(len(paths), bounded(req.Limit, usualPaths, maxPaths))] {
		out.add(d.shorten(join(tree.abs, path)))
	}
	return GlobResult{Count: out.lines, Output: out.text.String(), Truncated: out.lines < len(paths)}, nil
}

func checkGlob(field, pattern string) error {
	const maxSpellings = 4096 // a match may try each, and cannot be interrupted
	groups, commas := float64(max(strings.Count(pattern, "{"), 1)), float64(strings.Count(pattern, ","))
	switch {
	case len(pattern) > maxPattern || math.Pow(commas/groups+1, groups) > maxSpellings:
		return Errorf(ErrInvalid, "%s: is longer than %d bytes or has too many {} alternatives", field, maxPattern)
	case pattern == "" || !doublestar.ValidatePattern(pattern):
		return Errorf(ErrInvalid, "%s: %q is not a glob such as **/*.go; check its brackets and braces", field, pattern)
	}
	return nil
}

func globMatcher(pattern string) func(Child) bool {
	if name, anyDepth := strings.CutPrefix(pattern, "**/"); anyDepth && !strings.Contains(name, "/") {
		return func(c Child) bool { return doublestar.MatchUnvalidated(name, c.Name()) }
	}
	return func(c Child) bool { return doublestar.MatchUnvalidated(pattern, c.Path) }
}
