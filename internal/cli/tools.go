package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
)

var includeIgnoredFlag = flag{"includeIgnored", "include-ignored", false, "also take what .gitignore leaves out"}

// toolCommands are the tools that an agent has for a box's files.
var toolCommands = []command{
	{
		use: "read <path>", short: "Print a text file with line numbers, or a directory's names", example: "boxgate read src/app.js --offset 100 --limit 20",
		flags: []flag{{"offset", "offset", 0, "the first line, counted from 1"}, limitFlag("the most lines (default 2000)")},
		route: postInBox + "/fs/read", show: showRead,
	},
	{
		use: "write <path> [content]", short: "Create or overwrite a text file, from the argument or stdin",
		example: "boxgate write notes.txt 'first line'\nboxgate write src/app.js < app.js",
		route:   postInBox + "/fs/write", prepare: contentFromStdin,
		show: func(r reply) { fmt.Printf("wrote %s bytes to %s\n", r.cell("bytesWritten"), r.cell("path")) },
	},
	{
		use: "edit <path> <oldString> <newString>", short: "Replace exact text in a file, and print the diff",
		example: "boxgate edit src/app.js 'port = 3000' 'port = 8080'",
		flags:   []flag{{"replaceAll", "replace-all", false, "replace every occurrence; otherwise there must be one"}},
		route:   postInBox + "/fs/edit", show: content("diff"),
	},
	{
		use: "grep <pattern> [path]", short: "Search files for a regular expression", example: "boxgate grep -i 'todo|fixme' src --type ts",
		flags: []flag{
			{"glob", "glob g", "", "only files that match, such as '*.{ts,tsx}'"},
			{"type", "type t", "", "only files of a language, such as go or py"},
			{"ignoreCase", "ignore-case i", false, "match either case"},
			{"fixed", "fixed F", false, "the pattern is plain text"},
			{"context", "context C", 0, "`lines` to show around each match"},
			{"filesOnly", "files-only l", false, "print only the files' paths"},
			limitFlag("the most matches (default 200)"), includeIgnoredFlag,
		},
		route: postInBox + "/fs/grep", show: content("output"),
	},
	{
		use: "glob <pattern> [path]", short: "Find files by name", example: "boxgate glob '**/*.test.ts'",
		flags: []flag{limitFlag("the most paths (default 1000)"), includeIgnoredFlag},
		route: postInBox + "/fs/glob", show: content("output"),
	},
	{
		use: "ls [path]", short: "List a directory", example: "boxgate ls src --depth 2",
		flags: []flag{{"depth", "depth", 0, "how many levels (default 1)"}, limitFlag("the most entries (default 1000)")},
		route: postInBox + "/fs/ls", show: func(r reply) { showEntries(r.text("cwd"), r.rows("entries")...) },
	},
	{
		use: "batch [file]", short: "Call several tools in order",
		long: `The calls are a JSON list, in a file, in the argument or on stdin. It exits with 1 if a call fails, or a command does.`,
		example: `boxgate batch '[{"tool": "read", "arguments": {"path": "go.mod"}}, {"tool": "bash", "arguments": {"command": "go vet"}}]'
boxgate batch calls.json --stop-on-error`,
		flags: []flag{{"stopOnError", "stop-on-error", false, "stop at the first call that fails"}},
		route: postInBox + "/batch", prepare: readCalls, show: showBatch,
		verdict: func(r reply) error {
			if slices.ContainsFunc(r.rows("results"), func(result reply) bool { return failureOf(result) != "" }) {
				return failed
			}
			return nil
		},
	},
	{
		use: "git-push <message>", short: "Commit the work, and push it to the operator's archive", example: "boxgate git-push 'Add the cart'",
		flags: []flag{{"cwd", "cwd", "", "a `directory` of the repository (default /work)"}},
		route: postInBox + "/git-push", show: details("branch", "commit", "pushed", "replaced"),
	},
}

func showRead(r reply) {
	names, _ := r["entries"].([]any)
	for _, name := range names {
		fmt.Println(printable(fmt.Sprint(name)))
	}
	if r["type"] == "image" {
		note(`this is an %s; "boxgate files download" fetches it`, r.text("mime"))
	}
	printContent(r.text("content"))
}

func contentFromStdin(c *call) error {
	if c.fields["content"] != nil {
		return nil
	}
	data, err := io.ReadAll(os.Stdin)
	c.fields["content"] = string(data)
	return err
}

func showEntries(cwd string, entries ...reply) {
	kinds := map[any]fs.FileMode{"directory": fs.ModeDir, "symlink": fs.ModeSymlink, "other": fs.ModeIrregular}
	columns(func(line func(...string)) {
		for _, e := range entries {
			mode, _ := e["mode"].(float64)
			name := strings.TrimPrefix(e.cell("path"), cmp.Or(cwd, "/work")+"/")
			if target := e.cell("linkTarget"); target != "" {
				name += " -> " + target
			}
			line((kinds[e.text("type")] | fs.FileMode(mode).Perm()).String(), e.cell("size"), e.cell("modifiedAt"), name)
		}
	})
}

// readCalls takes a list, or the API's own object.
func readCalls(c *call) error {
	raw, err := readJSON(take[string](c, "file"))
	if err != nil {
		return err
	}
	if raw[0] == '[' {
		c.fields["calls"] = raw
		return nil
	}
	var body map[string]json.RawMessage
	if json.Unmarshal(raw, &body) != nil {
		return errors.New(`the calls are a list, as in [{"tool": "ls", "arguments": {}}]`)
	}
	for name, value := range body {
		if c.fields[name] == nil {
			c.fields[name] = value
		}
	}
	return nil
}

// failureOf says what went wrong with a call of a batch, if anything did.
func failureOf(result reply) string {
	if result["success"] != true {
		return fmt.Sprintf("%s (%s %s)", result.cell("error"), result.cell("status"), result.cell("code"))
	}
	if result.cell("result.timedOut") == "true" {
		return "timed out (its timeout is in milliseconds)"
	}
	if code := result.cell("result.exitCode"); code != "" && code != "0" {
		return "exit code " + code
	}
	return ""
}

func showBatch(r reply) {
	for i, result := range r.rows("results") {
		if failure := failureOf(result); failure != "" {
			fmt.Printf("# %d failed: %s\n", i+1, failure)
		} else {
			fmt.Printf("# %d ok\n", i+1)
		}
		inner, _ := result["result"].(map[string]any)
		texts := []string{"output", "diff", "content"}
		if i := slices.IndexFunc(texts, func(field string) bool { return inner[field] != nil }); i >= 0 && inner["entries"] == nil {
			printContent(reply(inner).text(texts[i]))
		} else if inner != nil {
			printJSON(inner)
		}
	}
	if skipped := r.cell("skipped"); skipped != "0" {
		fmt.Printf("# %s skipped\n", skipped)
	}
}
