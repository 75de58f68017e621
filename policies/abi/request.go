package abi

import (
	"path"
	"slices"
	"strings"
)

// An Action is a kind of thing that a policy can be asked about.
type Action string

// The actions.
const (
	ProcessSpawn  Action = "processSpawn"  // a program starts in a box
	NetworkEgress Action = "networkEgress" // a box connects to the outside
	PortExpose    Action = "portExpose"    // a port of a box gets a URL
	FileTransfer  Action = "fileTransfer"  // a file's content enters or leaves a box through the API
	HTTPRequest   Action = "httpRequest"   // a request comes to a box's URL
)

// Actions are all that this version of the package defines.
var Actions = []Action{ProcessSpawn, NetworkEgress, PortExpose, FileTransfer, HTTPRequest}

// A Phase says when a spawn was seen, and so how much is known about it.
type Phase string

const (
	// PhaseCommand is before anything runs, from the text of a shell command.
	PhaseCommand Phase = "command"
	// PhaseExec is at the execve system call, where every word is literal.
	PhaseExec Phase = "exec"
)

// A WordKind says how far the text of a [Word] can be trusted.
type WordKind byte

const (
	// Literal text is exactly what the program gets.
	Literal WordKind = iota
	// Glob text is a pattern, such as /work/*, that the shell will match against files.
	Glob
	// Unresolved text has parts that only running the command would tell. They
	// are left as written, as in /work/$dir.
	Unresolved
)

// A Word is one argument of a command, with its quoting removed.
type Word struct {
	Text string
	Kind WordKind
}

// Flags are what else is known of a spawn.
type Flags byte

const (
	// Builtin marks a builtin or a function of the shell, which starts no program.
	Builtin Flags = 1 << iota
	// Rechecked marks a command whose program will be judged again, in [PhaseExec].
	Rechecked
	// Inherited marks a descendant of a spawn that this policy allowed with [Verdict.Descendants].
	Inherited
)

// The directions of a [FileTransfer].
const (
	Upload   = "upload"
	Download = "download"
)

// A Request asks a policy about one action. A field that is not known is empty.
type Request struct {
	Action Action
	Phase  Phase
	Actor  string // the name of the caller's token
	Role   string
	Team   string
	Box    string

	// Of ProcessSpawn.
	Program    string // a name or a path; in PhaseExec an absolute path
	Executable string // in PhaseExec, the file that Program leads to through symbolic links
	Argv       []Word // the name that the program is called by comes first
	Cwd        string // an absolute, clean path
	Parent     string // the program that starts this one
	Flags      Flags

	Host      string // NetworkEgress: a name in lower case, or an IP address
	Port      int    // NetworkEgress: the destination's. PortExpose and HTTPRequest: the box's
	Service   string // PortExpose and HTTPRequest
	Access    string // PortExpose: public or private
	Direction string // FileTransfer
	Path      string // FileTransfer: absolute and clean. HTTPRequest: decoded, and judged again if it is not clean

	// Of HTTPRequest.
	Method  string
	Query   string // as it was sent, without the question mark
	Headers string // a line for each, as in "Accept: */*\n"
	Client  string // the visitor's IP address
}

func base(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }

// Name returns the program without its directory: git for /usr/bin/git.
func (r *Request) Name() string { return base(r.Program) }

// TargetName is Name for the file that the program is a symbolic link to. It is
// empty unless that is known, and differs.
func (r *Request) TargetName() string {
	if target := base(r.Executable); target != r.Name() {
		return target
	}
	return ""
}

// Is reports whether the program has one of the names, or is a link to one that has.
func (r *Request) Is(names ...string) bool {
	return r.Program != "" && slices.Contains(names, r.Name()) || r.Executable != "" && slices.Contains(names, base(r.Executable))
}

// Args returns the words after the program's own name.
func (r *Request) Args() []Word { return r.Argv[min(1, len(r.Argv)):] }

// Has reports whether a flag is set.
func (r *Request) Has(flag Flags) bool { return r.Flags&flag != 0 }

// Header returns the first value of a request's header, whose name may be in any case.
func (r *Request) Header(name string) string {
	for rest := r.Headers; len(rest) > len(name); {
		end := strings.IndexByte(rest, '\n')
		if end < 0 {
			end = len(rest)
		}
		if end > len(name) && rest[len(name)] == ':' && (rest[:len(name)] == name || strings.EqualFold(rest[:len(name)], name)) {
			return strings.TrimSpace(rest[len(name)+1 : end])
		}
		rest = rest[min(end+1, len(rest)):]
	}
	return ""
}

// CleanPath reads a URL's path as most apps do, so that /a/../admin cannot pass for something else.
func CleanPath(p string) string {
	if !strings.Contains(p, "/.") && !strings.Contains(p, "//") {
		return p
	}
	clean := path.Clean(p)
	if strings.HasSuffix(p, "/") && clean != "/" {
		clean += "/"
	}
	return clean
}
