package client

import (
	"context"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/boxgate/boxgate/internal/dirsync"
	"github.com/boxgate/boxgate/internal/files"
)

// SyncOptions are as in [dirsync.Options].
type SyncOptions struct{ IncludeIgnored, Delete, DryRun bool }

// RemoteName returns where a local file goes: into remote if that is empty, or ends in a slash or a dot.
func RemoteName(local, remote string) string {
	if remote == "" || strings.HasSuffix(remote, "/") || path.Base(remote) == "." {
		return path.Join(remote, filepath.Base(local))
	}
	return remote
}

// LocalName returns where a box's file goes: into local if that is empty, ends in a slash or is a directory.
func LocalName(remote, local string) string {
	if stat, err := os.Stat(local); local == "" || strings.HasSuffix(local, "/") || err == nil && stat.IsDir() {
		return filepath.Join(local, path.Base(remote))
	}
	return local
}

// Sync makes a directory of the box like a local one, or sends one file.
func (m Mover) Sync(ctx context.Context, local, remote string, opts SyncOptions) (dirsync.Summary, error) {
	local, err := filepath.Abs(local)
	if err != nil {
		return dirsync.Summary{}, err
	}
	stat, err := os.Stat(local)
	if err != nil {
		return dirsync.Summary{}, err
	}
	if !stat.IsDir() {
		if !opts.DryRun {
			_, err = m.Upload(ctx, local, RemoteName(local, remote))
		}
		return summaryOfOne(stat.Name(), stat.Size(), err)
	}
	options := m.options(opts, func(m Mover, name string) (File, error) {
		return m.Upload(ctx, filepath.Join(local, name), path.Join(remote, name))
	})
	options.Tracked = addedByForce(ctx, local)
	return dirsync.Sync(ctx, dirsync.Local{Root: local, Cap: m.cap}, boxDir{m.client, remote}, options)
}

// addedByForce returns the files that git tracks although it would ignore them.
func addedByForce(ctx context.Context, dir string) []string {
	listed, _ := exec.CommandContext(ctx, "git", "-C", dir, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard").Output() // no git, or no repository
	return strings.FieldsFunc(string(listed), func(r rune) bool { return r == 0 })
}

// Pull makes a local directory like one of the box, or fetches one file.
// Unless it includes ignored files, it replaces none that git ignores here.
func (m Mover) Pull(ctx context.Context, remote, local string, opts SyncOptions) (dirsync.Summary, error) {
	info, err := m.stat(ctx, remote)
	if err != nil {
		return dirsync.Summary{}, err
	}
	if info.Type != files.Directory {
		local = LocalName(remote, local)
	}
	if local, err = filepath.Abs(local); err != nil {
		return dirsync.Summary{}, err
	}
	if info.Type != files.Directory {
		return m.pullFile(ctx, remote, local, info.Size, opts)
	}
	options := m.options(opts, func(m Mover, name string) (File, error) {
		return m.Download(ctx, path.Join(remote, name), filepath.Join(local, name))
	})
	options.KeepIgnored = !opts.IncludeIgnored
	return dirsync.Sync(ctx, boxDir{m.client, remote}, dirsync.Local{Root: local, Cap: m.cap}, options)
}

func (m Mover) pullFile(ctx context.Context, remote, local string, size int64, opts SyncOptions) (_ dirsync.Summary, err error) {
	name := filepath.Base(local)
	if _, missing := os.Lstat(local); missing == nil && !opts.IncludeIgnored {
		found, err := dirsync.Local{Root: filepath.Dir(local)}.Inspect(ctx, dirsync.InspectRequest{Ignores: []string{name}})
		if err != nil || found.Ignored[0] {
			return dirsync.Summary{Sent: []string{}, Removed: []string{}, Kept: []string{name}}, err
		}
	}
	if !opts.DryRun {
		_, err = m.Download(ctx, remote, local)
	}
	return summaryOfOne(name, size, err)
}

func summaryOfOne(name string, size int64, err error) (dirsync.Summary, error) {
	if err != nil {
		return dirsync.Summary{}, err
	}
	return dirsync.Summary{Sent: []string{name}, Removed: []string{}, Bytes: size}, nil
}

// options has move take the files that fit in no archive, and counts their progress into the whole.
func (m Mover) options(opts SyncOptions, move func(m Mover, name string) (File, error)) dirsync.Options {
	var done, total int64
	return dirsync.Options{
		Cap: m.cap, LargeCap: m.largest, IncludeIgnored: opts.IncludeIgnored, Delete: opts.Delete, DryRun: opts.DryRun,
		Progress: func(nowDone, nowTotal int64) {
			done, total = nowDone, nowTotal
			m.progress(done, total)
		},
		Large: func(name string, _ int64) error {
			one, before, all := m, done, total
			one.progress = func(ofFile, _ int64) { m.progress(before+ofFile, all) }
			_, err := move(one, name)
			return err
		},
	}
}
