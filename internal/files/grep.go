package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp/syntax"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
)

const (
	usualMatches    = 200
	maxMatches      = 20000
	maxContext      = 20
	maxInstructions = 20000
)

// A GrepRequest looks for lines in text files.
type GrepRequest struct {
	Pattern        string   `json:"pattern" doc:"A regular expression in RE2 syntax (no lookaround or backreferences), matched against each line."`
	Path           string   `json:"path,omitempty" doc:"The directory or file to search. Default: the working directory."`
	Glob           string   `json:"glob,omitempty" doc:"Only files that match, such as '*.{ts,tsx}' (by name, at any depth) or 'src/**/*.go' (from path). A leading ! leaves them out instead."`
	Type           string   `json:"type,omitempty" doc:"Only files of a language, such as go, js, ts, py or rust. Any other word is taken as a file extension."`
	IgnoreCase     bool     `json:"ignoreCase,omitempty"`
	Fixed          bool     `json:"fixed,omitempty" doc:"The pattern is plain text, not a regular expression."`
	Context        int      `json:"context,omitempty" minimum:"0" maximum:"20" doc:"Lines to show before and after each match."`
	FilesOnly      bool     `json:"filesOnly,omitempty" doc:"List only the paths of the files that match."`
	Limit          int      `json:"limit,omitempty" minimum:"0" maximum:"20000" doc:"The most matches to return. Default 200."`
	IncludeIgnored bool     `json:"includeIgnored,omitempty" doc:"Also search what .gitignore leaves out."`
	Exclude        []string `json:"exclude,omitempty" doc:"Absolute paths of files to leave out."`
}

// A GrepResult lists matches in order of path and line.
type GrepResult struct {
	Matches   int      `json:"matches" doc:"How many matching lines (with filesOnly, files) are in output."`
	Output    string   `json:"output" doc:"Matches as 'path:line:text' and context as 'path-line-text'. Paths under the working directory are relative."`
	Truncated bool     `json:"truncated" doc:"There are more matches: narrow the search or raise limit."`
	Files     []string `json:"files" doc:"Absolute paths of the files in output."`
}

type outputLine struct {
	text    string
	isMatch bool
}

// Grep searches text files. It passes over binaries, and over what it cannot read in a directory.
func (d Dir) Grep(ctx context.Context, req GrepRequest) (GrepResult, error) {
	req.Limit, req.Context = bounded(req.Limit, usualMatches, maxMatches), bounded(req.Context, 0, maxContext)
	prog, needles, err := compile(req)
	if err != nil {
		return GrepResult{}, err
	}
	paths, walked, err := d.filesToSearch(ctx, req)
	if err != nil {
		return GrepResult{}, err
	}
	flags := 0
	if walked {
		flags = syscall.O_NOFOLLOW
	}

	// Files start in order, so once there is enough, no later one can be in the output.
	var matches, size atomic.Int64
	found, searchers := make([][]outputLine, len(paths)), make([]*searcher, workers())
	err = inParallel(ctx, len(paths), func(worker, i int) error {
		if searchers[worker] == nil {
			searchers[worker] = newSearcher(prog, needles)
		}
		lines, err := d.grepFile(ctx, searchers[worker], paths[i], flags, req)
		if err != nil && !walked {
			return PathError(req.Path, err)
		}
		found[i] = lines
		for _, line := range lines {
			if line.isMatch && matches.Add(1) > int64(req.Limit) || size.Add(int64(len(line.text))) > maxText {
				return filepath.SkipAll
			}
		}
		return nil
	})
	if errors.Is(err, filepath.SkipAll) {
		err = nil
	}
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return GrepResult{}, err
	}
	return d.grepResult(paths, found, req.Limit), nil
}

func compile(req GrepRequest) (*syntax.Prog, []needle, error) {
	if req.Pattern == "" || len(req.Pattern) > maxPattern {
		return nil, nil, Errorf(ErrInvalid, "pattern: must have 1 to %d bytes", maxPattern)
	}
	if slices.ContainsFunc(req.Exclude, func(path string) bool { return !strings.HasPrefix(path, "/") }) {
		return nil, nil, Errorf(ErrInvalid, "exclude: takes absolute paths; for a pattern, give glob with a leading !")
	}
	flags := syntax.Perl
	if req.Fixed {
		flags |= syntax.Literal
	}
	if req.IgnoreCase {
		flags |= syntax.FoldCase
	}
	re, err := syntax.Parse(req.Pattern, flags)
	if err != nil {
		return nil, nil, Errorf(ErrInvalid, "pattern: %v; the syntax is RE2, or set fixed to search for plain text", err)
	}
	re = re.Simplify()
	prog, err := syntax.Compile(re)
	if err != nil || len(prog.Inst) > maxInstructions {
		return nil, nil, Errorf(ErrInvalid, "pattern: is too complex; use smaller repeat counts")
	}
	if slices.ContainsFunc(prog.Inst, func(inst syntax.Inst) bool { return slices.Equal(inst.Rune, []rune{'\n'}) }) {
		return nil, nil, Errorf(ErrInvalid, "pattern: has a newline, but each line is matched alone; search for one line and set context")
	}
	return prog, needlesOf(re), nil
}

// filesToSearch returns absolute paths, and whether they come from a directory.
func (d Dir) filesToSearch(ctx context.Context, req GrepRequest) (paths []string, walked bool, err error) {
	wanted, err := fileFilter(req.Glob, req.Type)
	if err != nil {
		return nil, false, err
	}
	abs, err := d.Locate(req.Path)
	if err != nil {
		return nil, false, err
	}
	stat, err := os.Stat(abs)
	paths, walked = []string{""}, err == nil && stat.IsDir()
	if walked {
		paths, err = d.Tree(abs).find(ctx, req.IncludeIgnored, math.MaxInt, wanted)
	}
	for i := range paths {
		paths[i] = join(abs, paths[i])
	}
	if len(req.Exclude) > 0 {
		excluded := slices.Sorted(slices.Values(req.Exclude))
		paths = slices.DeleteFunc(paths, func(path string) bool {
			_, found := slices.BinarySearch(excluded, asInJSON(path))
			return found
		})
	}
	return paths, walked, PathError(req.Path, err)
}

// asInJSON lets a name that is not UTF-8 be recognised when it comes back.
func asInJSON(path string) string { return string([]rune(path)) }

// grepFile stops once the file alone has more than a result can hold.
func (d Dir) grepFile(ctx context.Context, s *searcher, abs string, flags int, req GrepRequest) (lines []outputLine, err error) {
	f, err := openRegular(abs, flags)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	matches, size := 0, 0
	err = s.search(ctx, f, req.Context, func(line foundLine) bool {
		if req.FilesOnly {
			lines = []outputLine{{d.shorten(abs), true}}
			return false
		}
		format := "%s-%d-%s"
		if line.isMatch {
			format = "%s:%d:%s"
			matches++
		}
		text := fmt.Sprintf(format, d.shorten(abs), line.number, printable(line.text))
		lines, size = append(lines, outputLine{text, line.isMatch}), size+len(text)
		return matches <= req.Limit && size <= maxText
	})
	return lines, err
}

func (d Dir) grepResult(paths []string, found [][]outputLine, limit int) GrepResult {
	result, out := GrepResult{Files: []string{}}, page{room: d.textRoom()}
	namesRoom := maxText * 3 / 4
	for i, lines := range found {
		if len(lines) == 0 {
			continue
		}
		namesRoom -= len(paths[i])
		out.truncated = out.truncated || namesRoom < 0 || result.Matches == limit
		for j, line := range lines {
			out.truncated = out.truncated || line.isMatch && result.Matches == limit
			if !out.add(line.text) {
				break
			}
			if j == 0 {
				result.Files = append(result.Files, asInJSON(paths[i]))
			}
			if line.isMatch {
				result.Matches++
			}
		}
	}
	result.Output, result.Truncated = out.text.String(), out.truncated
	return result
}

func fileFilter(glob, language string) (func(Child) bool, error) {
	pattern, negated := strings.CutPrefix(glob, "!")
	matches := func(Child) bool { return true }
	if glob != "" {
		if err := checkGlob("glob", pattern); err != nil {
			return nil, err
		}
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		matches = globMatcher(strings.TrimPrefix(pattern, "./"))
	}
	suffixes := suffixesOf(language)
	return func(c Child) bool {
		return c.Type().IsRegular() && matches(c) != negated &&
			slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(c.Name(), suffix) })
	}, nil
}
