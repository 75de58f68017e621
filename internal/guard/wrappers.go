package guard

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/policies/abi"
)

// A wrapper is a program whose arguments end in another command.
type wrapper struct {
	valued   []string // options that take a value
	inert    []string // options with which it runs nothing
	chdir    []string // options whose value is the command's directory
	script   []string // options whose value is shell text
	operands int      // how many words of its own follow the options
	assigns  bool     // NAME=value words can precede the command
	joins    bool     // it gives the command's words to a shell
	feeds    bool     // it adds arguments from its input
	builtin  bool     // the command runs in the calling shell
}

// names keeps the table below short.
var names = strings.Fields

var (
	nodeRunner = wrapper{valued: names("-p --package -w --workspace -c --call"), script: names("-c --call")}
	uvRunner   = wrapper{
		valued: names("-p --python -w --with --from --group --extra --package --project --directory --env-file"),
		chdir:  names("--directory"),
	}
)

// wrappers is keyed by program, or by program and subcommand.
var wrappers = map[string]wrapper{
	"builtin": {builtin: true},
	"busybox": {},
	"command": {inert: names("-v -V"), builtin: true},
	"doas":    {valued: names("-u -C")},
	"env": {
		valued: names("-u --unset -C --chdir -S --split-string -a --argv0"),
		chdir:  names("-C --chdir"), script: names("-S --split-string"), assigns: true,
	},
	"exec":   {valued: names("-a")},
	"flock":  {valued: names("-w --timeout -E --conflict-exit-code -c --command"), script: names("-c --command"), operands: 1},
	"ionice": {valued: names("-c --class -n --classdata"), inert: names("-p --pid")},
	"nice":   {valued: names("-n --adjustment")},
	"nohup":  {},
	"setsid": {},
	"stdbuf": {valued: names("-i --input -o --output -e --error")},
	"sudo": {
		valued: names("-u --user -g --group -h --host -p --prompt -C --close-from -D --chdir -R --chroot -T --command-timeout -r --role -t --type"),
		inert:  names("-l --list -e --edit"), chdir: names("-D --chdir"), assigns: true,
	},
	"taskset":  {inert: names("-p --pid"), operands: 1},
	"time":     {valued: names("-f --format -o --output")},
	"timeout":  {valued: names("-s --signal -k --kill-after"), operands: 1},
	"watch":    {valued: names("-n --interval"), joins: true},
	"xargs":    {valued: names("-a --arg-file -d --delimiter -E -I -L -n --max-args -P --max-procs -s --max-chars"), feeds: true},
	"xvfb-run": {valued: names("-n --server-num -s --server-args -e --error-file -f --auth-file")},

	"bundle exec": {},
	"bunx":        nodeRunner,
	"corepack":    {},
	"npm exec":    nodeRunner,
	"npx":         nodeRunner,
	"pipx run":    {valued: names("--spec --python")},
	"pnpm dlx":    {valued: names("--package")},
	"pnpm exec":   {},
	"poetry run":  {},
	"uv run":      uvRunner,
	"uvx":         uvRunner,
	"yarn dlx":    nodeRunner,
}

// wrapperFor returns the wrapper that a command calls, and its arguments.
func wrapperFor(name string, args []abi.Word) (wrapper, []abi.Word, bool) {
	if len(args) > 0 {
		if w, ok := wrappers[name+" "+args[0].Text]; ok {
			return w, args[1:], true
		}
	}
	w, ok := wrappers[name]
	return w, args, ok
}

// unwrap searches the command that c runs through w.
func (f *finder) unwrap(c command, w wrapper, args []abi.Word) {
	options, argv := splitOptions(args, w.valued)
	if w.operands > 0 {
		var more map[string]abi.Word
		more, argv = splitOptions(argv[min(w.operands, len(argv)):], w.valued)
		maps.Copy(options, more)
	}
	if options.has(w.inert...) {
		return
	}
	if target, ok := options.get(w.chdir...); ok {
		c.dir = changeDir(c.dir, target)
	}
	for w.assigns && len(argv) > 0 && (argv[0].Text == "-" || strings.Contains(argv[0].Text, "=")) {
		argv = argv[1:]
	}
	switch source, ok := options.get(w.script...); {
	case ok:
		f.childScript(c, joinWords(slices.Concat([]abi.Word{source}, argv)))
	case w.joins:
		f.childScript(c, joinWords(argv))
	case w.feeds:
		c.stdin = nil
		f.run(c.child(feed(argv, options)))
	default:
		child := c.child(argv)
		child.inShell = c.inShell && w.builtin
		f.run(child)
	}
}

// feed returns the command that xargs runs, with its input as unresolved words.
func feed(argv []abi.Word, given options) []abi.Word {
	if placeholder, ok := given.get("-I", "-i", "--replace"); ok {
		return markPlaceholder(argv, cmp.Or(placeholder.Text, "{}"))
	}
	if len(argv) == 0 {
		argv = []abi.Word{{Text: "echo"}}
	}
	return slices.Concat(argv, []abi.Word{{Kind: abi.Unresolved}})
}
