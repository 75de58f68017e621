# The rules of policies/guard, for commands of literal words and globs.
# Each deny starts with a test of input.name, which lets OPA's index skip the rest.
package guard

deny contains "a force push can destroy other people's commits; push new commits on top, or push to a new branch" if {
	input.name == "git"
	at := operands({"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"})[0]
	input.args[at] == "push"
	args := array.slice(input.args, at + 1, count(input.args))
	some arg in args
	forces(arg)
	not rehearses_push(args)
}

deny contains wipe_reason if {
	input.name == "rm"
	some option in input.args
	regex.match(`^(-[^-]*[rR]|--r)`, option)
	some target in input.args
	everything(target)
}

deny contains wipe_reason if {
	input.name == "find"
	everything(input.args[0])
	expression := concat(" ", array.slice(input.args, 1, count(input.args)))
	regex.match(`^((-depth|-xdev|-mount|-print0?|-m(in|ax)depth \S+|-type f) )*(-delete|-exec(dir)? (\S*/)?rm)( |$)`, expression)
}

deny contains "a published package cannot be taken back; try it with --dry-run or build it, and ask a person to publish" if {
	verbs := publishers[input.name]
	words := [input.args[i] | some i in operands(valued)]
	array.slice(words, 0, count(verbs)) == verbs
	not rehearses_publish
}

wipe_reason := "this would wipe / or /work; name the files or subdirectories to remove"

# The positions of the words that are neither options nor their values.
operands(takes_value) := [i |
	some i, arg in input.args
	not startswith(arg, "-")
	not startswith(arg, "+")
	not follows(i, takes_value)
]

follows(i, options) if input.args[i - 1] in options

forces(arg) if regex.match(`^(\+|--for|--m|-[^-o]*f)`, arg)

rehearses_push(args) if {
	some arg in args
	regex.match(`^(--dr|-[^-o]*n)`, arg)
}

rehearses_publish if {
	some arg in input.args
	arg in {"--dry-run", "--dry-run=true", "--help", "-h"}
}

everything(target) if regex.match(`^(/work)?(/\.?|/\*+)*$`, target)

everything(target) if {
	input.cwd in {"/", "/work"}
	regex.match(`^(\.\.?|\*+)(/(\.\.?|\**))*$`, target)
}

valued := {
	"-C", "-F", "-P", "-Z", "-p", "-w", "--dir", "--cwd", "--prefix", "--filter", "--workspace", "--registry",
	"--userconfig", "--loglevel", "--tag", "--access", "--otp", "--cache", "--config", "--directory", "--project",
}

publishers := {
	"npm": ["publish"], "pnpm": ["publish"], "yarn": ["publish"], "bun": ["publish"], "deno": ["publish"],
	"jsr": ["publish"], "lerna": ["publish"], "changeset": ["publish"], "vsce": ["publish"], "cargo": ["publish"],
	"poetry": ["publish"], "uv": ["publish"], "pdm": ["publish"], "hatch": ["publish"], "flit": ["publish"],
	"maturin": ["publish"], "twine": ["upload"], "gem": ["push"], "nuget": ["push"], "dotnet": ["nuget", "push"],
	"dart": ["pub", "publish"], "flutter": ["pub", "publish"], "mix": ["hex.publish"],
}
