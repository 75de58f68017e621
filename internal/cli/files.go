package cli

import (
	"cmp"
	"fmt"
	"path"

	"github.com/boxgate/boxgate/internal/client"
	"github.com/boxgate/boxgate/internal/dirsync"
)

var syncFlags = []flag{
	includeIgnoredFlag,
	{"delete", "delete", false, "also delete what the source lacks, unless .gitignore leaves it out"},
	{"dryRun", "dry-run n", false, "change nothing, and list what would be done"},
	{"verbose", "verbose v", false, "list what is done"},
}

var fileCommands = command{use: "files", short: "Move files to and from a box, and arrange them there", children: []command{
	{
		use: "upload <local> [path]", short: "Copy a file, or stdin for -, into a box",
		example: "boxgate files upload logo.png public/\npg_dump app | boxgate files upload - dump.sql", run: upload,
	},
	{
		use: "download <path> [local]", short: "Copy a file out of a box, or to stdout for -",
		example: "boxgate files download dist/report.pdf", run: download,
	},
	{
		use: "sync [local] [path]", short: "Make a directory of a box like a local one, sending only what differs",
		long:    "The defaults are the current directory and /work. It leaves out .git, and what .gitignore does.",
		example: "boxgate files sync . app --delete", flags: syncFlags,
		run: func(c *call) error {
			return syncTrees(c, func(m client.Mover, opts client.SyncOptions) (dirsync.Summary, error) {
				return m.Sync(c.ctx, cmp.Or(c.text("local"), "."), c.text("path"), opts)
			})
		},
	},
	{
		use: "pull <path> [local]", short: "Make a local directory like one of a box, fetching only what differs",
		long:    "The local directory has the same name by default. A local file that .gitignore leaves out, such as .env, is not replaced.",
		example: "boxgate files pull app . --dry-run", flags: syncFlags,
		run: func(c *call) error {
			return syncTrees(c, func(m client.Mover, opts client.SyncOptions) (dirsync.Summary, error) {
				name := path.Base(path.Join("/", c.text("path"))) // never .. or the root
				return m.Pull(c.ctx, c.text("path"), cmp.Or(c.text("local"), path.Join(".", name)), opts)
			})
		},
	},
	{
		use: "link <path>", short: "Print a link that downloads a file, or a directory as a tar.gz, with no token",
		example: "boxgate files link dist --expires 3600",
		flags:   []flag{{"expiresSec", "expires", 0, "for how many `seconds` it works (default 900)"}, includeIgnoredFlag},
		route:   postInBox + "/links", show: value("url"),
	},
	{
		use: "watch [path]", short: "Print the changes in a directory as they happen", example: "boxgate files watch src --recursive",
		flags: []flag{{"recursive", "recursive r", false, "also in its subdirectories"}}, run: watch,
	},
	{
		use: "stat <path>", short: "Describe a file, a directory or a link", example: "boxgate files stat package.json",
		route: postInBox + "/fs/stat", show: func(r reply) { showEntries("", r) },
	},
	{use: "mkdir <path>", short: "Make a directory, with its parents", example: "boxgate files mkdir src/lib", route: postInBox + "/fs/mkdir"},
	{
		use: "move <from> <to>", short: "Move or rename a file or a directory", example: "boxgate files move app.js src/app.js",
		flags: []flag{{"overwrite", "overwrite", false, "replace a file that is there"}}, route: postInBox + "/fs/move",
	},
	{
		use: "remove <path>", short: "Delete a file or a directory", example: "boxgate files remove dist --recursive",
		flags: []flag{{"recursive", "recursive r", false, "a directory with all that is in it"}}, route: postInBox + "/fs/remove",
	},
}}

func watch(c *call) error {
	req, err := c.request(getInBox + "/fs/watch")
	if err != nil {
		return err
	}
	stream, err := c.gateway.Open(c.ctx, req)
	if err != nil {
		return err
	}
	note("watching; Ctrl-C ends it")
	for event, err := range client.Feed[reply](stream) {
		switch {
		case err != nil:
			return err
		case c.json():
			printJSON(event)
		default:
			fmt.Println(event.cell("type"), event.cell("name"))
		}
	}
	return nil
}
