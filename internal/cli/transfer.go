package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/boxgate/boxgate/internal/client"
	"github.com/boxgate/boxgate/internal/dirsync"
)

// moving runs a transfer under a progress bar. Ctrl-C lets it clear away its temporary files.
func moving[Out any](c *call, move func(client.Mover) (Out, error)) (out Out, _ error) {
	ctx, release := withInterrupt(c.ctx)
	defer release()
	c.ctx = ctx
	var bar progressBar
	defer bar.clear()
	mover, err := c.gateway.NewMover(ctx, bar.set)
	if err == nil {
		out, err = move(mover)
	}
	switch {
	case err == nil:
		return out, nil
	case ctx.Err() != nil:
		return out, interrupted
	}
	return out, client.Explain(err)
}

func (c *call) showFile(file client.File, err error) error {
	switch {
	case err != nil:
	case c.json():
		printJSON(file)
	default:
		fmt.Printf("%s (%s)\n", printable(file.Path), humanize.IBytes(uint64(file.Bytes)))
	}
	return err
}

func upload(c *call) error {
	local, remote := c.text("local"), c.text("path")
	if local == "-" && client.RemoteName(local, remote) != remote {
		return errors.New("give the path of the file that stdin is to become")
	}
	return c.showFile(moving(c, func(m client.Mover) (client.File, error) {
		if local != "-" {
			return m.Upload(c.ctx, local, client.RemoteName(local, remote))
		}
		spool, err := spoolStdin(c, m.Largest()+1)
		if err != nil {
			return client.File{}, err
		}
		defer spool.Close()
		return m.UploadFrom(c.ctx, spool, remote)
	}))
}

// spoolStdin copies up to limit bytes to a file with no name: parts need the size and hash first.
func spoolStdin(c *call, limit int64) (*os.File, error) {
	spool, err := os.CreateTemp("", "boxgate-")
	if err != nil {
		return nil, err
	}
	copied := make(chan error, 1)
	go func() {
		_, err := io.Copy(spool, io.LimitReader(os.Stdin, limit))
		copied <- err
	}()
	defer os.Remove(spool.Name())
	select {
	case err = <-copied:
	case <-c.ctx.Done():
		err = c.ctx.Err()
	}
	return spool, err
}

func download(c *call) error {
	remote, local := c.text("path"), c.text("local")
	if local != "-" {
		return c.showFile(moving(c, func(m client.Mover) (client.File, error) {
			return m.Download(c.ctx, remote, client.LocalName(remote, local))
		}))
	}
	// Through a file, so that nothing is printed unless all has arrived.
	whole, err := moving(c, func(m client.Mover) (*os.File, error) {
		dir, err := os.MkdirTemp("", "boxgate-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(dir)
		file, err := m.Download(c.ctx, remote, filepath.Join(dir, "download"))
		if err != nil {
			return nil, err
		}
		return os.Open(file.Path)
	})
	if err != nil {
		return err
	}
	defer whole.Close()
	_, err = io.Copy(os.Stdout, whole)
	return err
}

func syncTrees(c *call, run func(client.Mover, client.SyncOptions) (dirsync.Summary, error)) error {
	opts := client.SyncOptions{IncludeIgnored: take[bool](c, "includeIgnored"), Delete: take[bool](c, "delete"), DryRun: take[bool](c, "dryRun")}
	summary, err := moving(c, func(m client.Mover) (dirsync.Summary, error) { return run(m, opts) })
	if c.json() && err == nil {
		printJSON(summary)
	} else if !c.json() && (err == nil || len(summary.Sent)+len(summary.Removed) > 0) {
		showSummary(summary, opts.DryRun, take[bool](c, "verbose"))
	}
	return err
}

func showSummary(summary dirsync.Summary, dryRun, verbose bool) {
	if dryRun || verbose {
		for _, name := range summary.Removed {
			fmt.Println("-", printable(name))
		}
		for _, name := range summary.Sent {
			fmt.Println("+", printable(name))
		}
	}
	for _, name := range summary.Kept {
		note("kept %s, which .gitignore leaves out here; --include-ignored replaces it", name)
	}
	format := "copied %d (%s), deleted %d\n"
	if dryRun {
		format = "would copy %d (%s), and delete %d\n"
	}
	fmt.Printf(format, len(summary.Sent), humanize.IBytes(uint64(summary.Bytes)), len(summary.Removed))
}
