package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const getRepo = "GET /v1/repos/{repo}"

var scriptKinds = []string{"setup", "archive"}

var repoCommands = command{use: "repos", short: "Register the repos that spaces check out, and keep their scripts", children: []command{
	{
		use: "add <source> [name]", short: "Register a git URL, or a path on the gateway's machine, and print the repo's id",
		long:    "The name is that of its directory in a box. The default is the source's last part.",
		example: "boxgate repos add ~/src/shop\nboxgate repos add https://github.com/acme/storefront.git shop",
		route:   "POST /v1/repos", prepare: locateRepo, show: value("id"),
	},
	{use: "list", short: "List the team's repos", example: "boxgate repos list", route: "GET /v1/repos", show: table("repos", "id", "name", "path", "url")},
	{
		use: "show <repo>", short: "Describe a repo, by its name or id", example: "boxgate repos show shop",
		route: getRepo, show: details("id", "name", "path", "url", "createdAt", "onHost", "scripts.secrets", "webhook.url", "webhook.secret"),
	},
	{use: "remove <repo>", short: "Remove a repo; its spaces go on, and its source is not touched", example: "boxgate repos remove shop", route: "DELETE /v1/repos/{repo}"},
	{
		use: "scripts <repo>", short: "Print a repo's scripts, or change those that the flags name",
		example: "boxgate repos scripts shop --setup setup.sh --secret NPM_TOKEN\necho 'npm ci' | boxgate repos scripts shop --setup -",
		flags: []flag{
			{"setup", "setup", "", "the `file` to run in each new checkout, or - for stdin"},
			{"archive", "archive", "", "the `file` to run before a checkout is destroyed, or - for stdin"},
			{"secrets", "secret", []string{}, "the `name` of a secret that the scripts get as a variable; repeat it for all of them"},
			{"remove", "remove", []string{}, "setup, archive or secrets; can be repeated"},
		},
		run: keepScripts,
	},
	{
		use: "test <repo> [file]", short: "Run a script in a checkout of its own, print its output, and exit with its code",
		long:    "It runs the saved script, or else the file, or stdin for -, which it does not save.",
		example: "boxgate repos test shop setup.sh\nboxgate repos test shop --kind archive",
		flags:   []flag{{"kind", "kind", "setup", "setup or archive"}}, run: testScript,
	},
	{
		use: "runs <repo> [runId]", short: "List the latest runs of a repo's scripts, or print one's output",
		example: "boxgate repos runs shop --follow\n" + `boxgate repos runs shop "$RUN"`,
		flags:   []flag{{"follow", "follow f", false, "go on as runs start and end; with a run, until it ends, and exit with its code"}},
		run:     printRuns,
	},
}}

// As for git, a colon before any slash makes a URL: https://host/path, or user@host:path.
var gitURL = regexp.MustCompile(`^[^/]+:`)

func locateRepo(c *call) (err error) {
	source, field := take[string](c, "source"), "url"
	if source == "" {
		return errors.New("source is empty")
	}
	if !gitURL.MatchString(source) {
		field = "path"
		if source, err = filepath.Abs(source); err != nil {
			return err
		}
	}
	bare := strings.TrimRight(strings.TrimSuffix(strings.TrimRight(source, "/"), ".git"), "/")
	c.fields[field], c.fields["name"] = source, cmp.Or(c.text("name"), bare[strings.LastIndexAny(bare, "/:")+1:])
	return nil
}

func keepScripts(c *call) error {
	if len(c.fields) == 1 { // the repo alone
		return command{route: getRepo, show: showScripts, verdict: checkScriptsShown}.send(c)
	}
	if c.text("setup") == "-" && c.text("archive") == "-" {
		return errors.New("only one script can come from stdin")
	}
	for _, kind := range scriptKinds {
		if err := c.readScript(kind, kind); err != nil {
			return err
		}
	}
	for _, part := range take[[]string](c, "remove") {
		switch {
		case c.fields[part] != nil:
			return fmt.Errorf("--remove: %s is named twice", part)
		case slices.Contains(scriptKinds, part):
			c.fields[part] = ""
		case part == "secrets":
			c.fields[part] = []string{}
		default:
			return fmt.Errorf("--remove takes setup, archive or secrets, not %q", part)
		}
	}
	defer c.mentionTeamsApprovals()()
	return command{route: "PUT /v1/repos/{repo}/scripts"}.send(c)
}

// readScript replaces a field that names a file, if it is given, by one with the file's text.
// Neither an unset variable nor a pipe that has failed may pass for the wish to have no script.
func (c *call) readScript(from, into string) error {
	if c.fields[from] == nil {
		return nil
	}
	file := take[string](c, from)
	if file == "" {
		return errors.New("the name of the script's file is empty; give one, or - for stdin")
	}
	script, err := readText(file)
	if err == nil && strings.TrimSpace(script) == "" {
		err = errors.New(`the script is empty; "repos scripts --remove" removes one`)
	}
	c.fields[into] = script
	return err
}

func showScripts(r reply) {
	for _, kind := range scriptKinds {
		if script := r.object("scripts").text(kind); script != "" {
			fmt.Println("#", kind)
			printContent(script)
		}
	}
}

func checkScriptsShown(r reply) error {
	if r["scripts"] == nil {
		return errors.New("only an admin's token may read the scripts")
	}
	return nil
}

// mentionTeamsApprovals is for a call that may wait for a person, though not in the named box. It returns what ends it.
func (c *call) mentionTeamsApprovals() (stop func()) {
	ctx, stop := context.WithCancel(c.ctx)
	if team := c.gateway; isTerminal(os.Stderr) {
		team.Box = ""
		go mentionApprovals(ctx, team)
	}
	return stop
}
