package dirsync

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/internal/files"
)

// maxBatch bounds the memory that an archive takes where the cap is high.
const maxBatch = 32 << 20

// Options say how to sync. Only Cap must be set.
type Options struct {
	Cap            int64 // the most bytes of an archive, and of a file in one
	IncludeIgnored bool  // also send what .gitignore leaves out; .git is never sent
	KeepIgnored    bool  // replace nothing that the target's .gitignore leaves out
	Delete         bool  // remove what the source lacks, unless either side ignores it
	DryRun         bool  // change nothing, and return what would be done
	Gzip           bool  // instead of zstd

	// Tracked are files to send although .gitignore matches them.
	Tracked []string
	// Large, if set, moves a file that fits in no archive. The file's directory exists
	// by then, no link or directory is in its place, and Sync sets its mode and time after.
	Large func(path string, size int64) error
	// LargeCap, if set, is the size of the largest file that Large takes.
	LargeCap int64
	// Progress, if set, is told of the bytes of file content dealt with so far.
	Progress func(done, total int64)
}

// A Summary says what a sync did, also if it then failed.
type Summary struct {
	Sent     []string `json:"sent" doc:"The files, symlinks and directories that were made or replaced."`
	Removed  []string `json:"removed"`
	Kept     []string `json:"kept,omitempty" doc:"What differs, but was not replaced since the target ignores it."`
	Touched  int      `json:"touched" doc:"How many entries needed only their mode or time set."`
	Bytes    int64    `json:"bytes" doc:"Bytes of file content sent, before compression."`
	Archives int      `json:"archives" doc:"How many archives that took."`
}

type syncer struct {
	from, to Side
	Options
	summary     Summary
	done, total int64
	large       []Entry
}

// Sync makes to like from. What it cannot send (a file over the cap, a name that
// is not UTF-8, a file whose place a directory has) it names in its error, after sending the rest.
func Sync(ctx context.Context, from, to Side, opts Options) (Summary, error) {
	s := &syncer{from: from, to: to, Options: opts, summary: Summary{Sent: []string{}, Removed: []string{}}}
	if opts.Cap <= 0 {
		return s.summary, files.Errorf(files.ErrInvalid, "a sync needs a cap")
	}
	p, err := makePlan(ctx, from, to, opts)
	if err == nil {
		s.summary.Kept = p.kept
		err = s.carryOut(ctx, p)
	}
	if err == nil {
		err = s.leftOut(p)
	}
	return s.summary, err
}

func (s *syncer) carryOut(ctx context.Context, p *plan) error {
	// Removals go first: they make way, and where case does not count, an old name may be a new one too.
	for paths := range batches(p.remove, requestRoom, jsonSize) {
		if err := s.amend(ctx, AmendRequest{Remove: paths}); err != nil {
			return err
		}
		s.summary.Removed = append(s.summary.Removed, paths...)
	}

	var small, unfinished []Entry
	for _, e := range p.send {
		if s.total += e.Size; e.Size > s.Cap {
			s.large = append(s.large, e)
			continue
		}
		if small = append(small, e); e.Type == files.Directory { // a later archive may change its time
			unfinished = append(unfinished, e)
		}
	}
	s.progress(0)
	for run := range batches(small, int(min(s.Cap, maxBatch)), tarSize) {
		for entries := range batches(run, requestRoom, Entry.jsonSize) {
			if err := s.send(ctx, entries); err != nil {
				return err
			}
		}
	}
	if err := s.sendLarge(ctx); err != nil {
		return err
	}

	for entries := range batches(append(unfinished, p.touch...), requestRoom, Entry.jsonSize) {
		if err := s.amend(ctx, AmendRequest{Touch: entries}); err != nil {
			return err
		}
	}
	s.summary.Touched = len(p.touch)
	return nil
}

func (s *syncer) amend(ctx context.Context, req AmendRequest) error {
	if s.DryRun {
		return nil
	}
	_, err := s.to.Amend(ctx, req)
	return err
}

// tarSize is about the most that an entry adds to an archive.
func tarSize(e Entry) int { return 2048 + len(e.Path) + len(e.Link) + int(e.Size) }

// send halves a batch that turns out too large, as when a file has grown.
func (s *syncer) send(ctx context.Context, entries []Entry) error {
	if s.DryRun {
		s.sent(entries...)
		return nil
	}
	archive, packed, err := s.fetch(ctx, entries)
	switch half := len(entries) / 2; {
	case errors.Is(err, files.ErrTooLarge) && half > 0:
		if err := s.send(ctx, entries[:half]); err != nil {
			return err
		}
		return s.send(ctx, entries[half:])
	case errors.Is(err, files.ErrTooLarge) && entries[0].Type == files.File:
		s.large = append(s.large, entries[0])
		return nil
	case err != nil:
		return err
	}
	if _, err := s.to.Unpack(ctx, bytes.NewReader(archive)); err != nil {
		return err
	}
	s.summary.Archives++
	s.sent(packed...)
	return nil
}

// fetch returns an archive that holds nothing but some of the entries, and which.
func (s *syncer) fetch(ctx context.Context, entries []Entry) (archive []byte, packed []Entry, _ error) {
	paths := pathsOf(entries)
	stream, err := s.from.Pack(ctx, PackRequest{Paths: paths, Gzip: s.Gzip})
	if err != nil {
		return nil, nil, err
	}
	defer stream.Close()
	archive, names, err := readChecked(ctx, stream, s.Cap)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range names {
		i, asked := slices.BinarySearch(paths, name)
		if !asked {
			return nil, nil, errBadReply(fmt.Sprintf("an archive that holds %q, which was not asked for", name))
		}
		packed = append(packed, entries[i])
	}
	return archive, packed, nil
}

func (s *syncer) sent(entries ...Entry) {
	var size int64
	for _, e := range entries {
		s.summary.Sent, size = append(s.summary.Sent, e.Path), size+e.Size
	}
	s.summary.Bytes += size
	s.progress(size)
}

func (s *syncer) progress(size int64) {
	if s.done += size; s.Progress != nil {
		s.Progress(s.done, s.total)
	}
}

// leftOut gives one error, of one kind, for all that was not sent.
func (s *syncer) leftOut(p *plan) error {
	const mostNamed = 20
	var kind error
	var reasons []string
	for _, group := range []struct {
		kind  error
		why   string
		paths []string
	}{
		{files.ErrInvalid, "their names are not UTF-8 (rename or ignore them)", p.badNames},
		{fs.ErrExist, "a directory that holds other files has their place (remove it, or sync with delete)", p.blocked},
		{files.ErrTooLarge, fmt.Sprintf("they do not fit in the cap of %d bytes", max(s.Cap, s.LargeCap)), pathsOf(s.large)},
	} {
		if len(group.paths) == 0 {
			continue
		}
		named := fmt.Sprintf("%q", group.paths[:min(len(group.paths), mostNamed)])
		if len(group.paths) > mostNamed {
			named += fmt.Sprintf(" and %d more", len(group.paths)-mostNamed)
		}
		kind, reasons = group.kind, append(reasons, named+", as "+group.why)
	}
	if kind == nil {
		return nil
	}
	return files.Errorf(kind, "all was sent except %s", strings.Join(reasons, "; and "))
}
