package screen

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"image"
	"image/png"
	"io"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/shellword"
)

const (
	maxPageBytes = 32 << 20
	notFound     = 127
)

// The browser asks for the page and nothing else: no updates, accounts or hints.
const browserFlags = "--headless --disable-gpu --no-first-run --hide-scrollbars --disable-background-networking " +
	"--disable-features=NetworkTimeServiceQuerying --component-updater=url-source=http://localhost:1 " +
	"--disable-component-update --disable-sync --disable-extensions --disable-breakpad --log-level=1"

var loadError = regexp.MustCompile(`net::ERR_\w+`)

// PageCommand returns the command that photographs a URL inside a box, with a browser that has no cookies.
func PageCommand(b *box.Box, url string, size image.Point, limit time.Duration) box.Command {
	flags := browserFlags
	// Its own sandbox cannot start inside a box's, nor for root.
	if b.Root() == box.WorkDir || os.Geteuid() == 0 {
		flags += " --no-sandbox"
	}
	script := fmt.Sprintf(`dir=$(mktemp -d) && trap 'rm -r "$dir"' EXIT
env -u DISPLAY HOME="$dir" TMPDIR="$dir" chromium %s --user-data-dir="$dir" --screenshot="$dir/shot.png" --window-size=%d,%d --virtual-time-budget=3000 --timeout=%d -- %s >&2 && cat "$dir/shot.png"`,
		flags, size.X, size.Y, limit.Milliseconds()/2, shellword.Join(url))
	return box.Command{Cmd: script, Cwd: "/tmp", TimeoutSec: int(limit.Seconds()), MaxOutput: 64 << 10, Looks: true}
}

// PhotographPage runs a [PageCommand].
func PhotographPage(ctx context.Context, b *box.Box, command box.Command) (Picture, error) {
	result, err := b.Exec(ctx, command)
	if err != nil {
		return Picture{}, err
	}
	output, err := b.Output(ctx, result.ExecID, false, 0)
	if err != nil {
		return Picture{}, err
	}
	defer output.Close()
	content, err := io.ReadAll(io.LimitReader(output, maxPageBytes))
	if err != nil {
		return Picture{}, b.Explain(err)
	}
	header, err := png.DecodeConfig(bytes.NewReader(content))
	switch {
	case err == nil:
		return Picture{PNG: content, Size: image.Pt(header.Width, header.Height)}, nil
	case result.ExitCode != nil && *result.ExitCode == notFound:
		return Picture{}, problem.NotInstalled.New(box.InstallHint, "a picture of a page needs Chromium, of the package chromium")
	case result.TimedOut:
		return Picture{}, problem.NoAnswer.New("Check that the page loads.", "the browser took no picture in %d s", command.TimeoutSec)
	}
	cause := cmp.Or(loadError.FindString(result.Stderr), strings.TrimSpace(result.Stderr))
	return Picture{}, problem.NoAnswer.New("Check that the page loads.", "the browser took no picture: %.1000s", cause)
}
