package dirsync

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"

	"github.com/klauspost/compress/gzip"

	"github.com/boxgate/boxgate/internal/files"
)

// sendLarge hands the files that fit in no archive to Options.Large, if it is set.
func (s *syncer) sendLarge(ctx context.Context) error {
	var left []Entry
	for _, e := range s.large {
		if s.Large == nil || s.LargeCap > 0 && e.Size > s.LargeCap {
			left = append(left, e)
			continue
		}
		if !s.DryRun {
			if err := s.handOver(ctx, e); err != nil {
				return err
			}
		}
		s.sent(e)
	}
	s.large = left
	return nil
}

func (s *syncer) handOver(ctx context.Context, e Entry) error {
	if err := s.makeWay(ctx, e.Path); err != nil {
		return err
	}
	if err := s.Large(e.Path, e.Size); err != nil {
		return err
	}
	return s.amend(ctx, AmendRequest{Touch: []Entry{e}})
}

// makeWay sees to it that a file can be written by its path without following a
// link, which a hostile source may just have sent. Unpack follows none, so
// unless the file is there, an empty one is unpacked in its place and removed.
func (s *syncer) makeWay(ctx context.Context, path string) error {
	there, err := allEntries(ctx, s.to, []string{parent(path)})
	if err != nil || there[path].Type == files.File {
		return err
	}
	var archive bytes.Buffer
	compressor := gzip.NewWriter(&archive)
	out := tar.NewWriter(compressor)
	if err := cmp.Or(out.WriteHeader(&tar.Header{Name: path, Mode: 0o600}), out.Close(), compressor.Close()); err != nil {
		return err
	}
	if _, err = s.to.Unpack(ctx, &archive); err != nil {
		return err
	}
	return s.amend(ctx, AmendRequest{Remove: []string{path}})
}
