package abi

import (
	"errors"
	"strings"
)

// An Action is a kind of thing that a policy can be asked about.
type Action string

// ProcessSpawn is the start of a program in a box.
const ProcessSpawn Action = "processSpawn"

// Known reports whether this version of the package defines the action.
func (a Action) Known() bool { return a == ProcessSpawn }

// A Phase says when an action was seen, and so how much is known about it.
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

// A Request asks a policy about one action. A field that is not known is empty.
type Request struct {
	Action Action
	Phase  Phase
	Actor  string // the name of the caller's token
	Role   string
	Team   string
	Box    string

	// The fields of ProcessSpawn.
	Program string // a name or a path
	Argv    []Word // the program's own name comes first
	Cwd     string // an absolute, clean path
	Parent  string // the program that starts this one
}

const (
	tagAction  = 1
	tagPhase   = 2
	tagActor   = 3
	tagRole    = 4
	tagTeam    = 5
	tagBox     = 6
	tagProgram = 16
	tagWord    = 17 // a WordKind, then the text
	tagCwd     = 18
	tagParent  = 19
	lastTag    = tagParent
)

var errWordWithoutKind = errors.New("a word has no kind")

// Name returns the program without its directory: git for /usr/bin/git.
func (r *Request) Name() string {
	return r.Program[strings.LastIndexByte(r.Program, '/')+1:]
}

// Args returns the words after the program's own name.
func (r *Request) Args() []Word { return r.Argv[min(1, len(r.Argv)):] }

// Append adds the request's encoding to msg.
func (r *Request) Append(msg []byte) []byte {
	msg = appendText(msg, tagAction, string(r.Action))
	msg = appendText(msg, tagPhase, string(r.Phase))
	msg = appendText(msg, tagActor, r.Actor)
	msg = appendText(msg, tagRole, r.Role)
	msg = appendText(msg, tagTeam, r.Team)
	msg = appendText(msg, tagBox, r.Box)
	msg = appendText(msg, tagProgram, r.Program)
	for _, word := range r.Argv {
		msg = append(appendHeader(msg, tagWord, 1+len(word.Text)), byte(word.Kind))
		msg = append(msg, word.Text...)
	}
	msg = appendText(msg, tagCwd, r.Cwd)
	return appendText(msg, tagParent, r.Parent)
}

// Decode replaces the request with the one in msg, reusing the room in r.Argv.
func (r *Request) Decode(msg string) error {
	var texts [lastTag + 1]string // indexed, because each branch of a switch is dear in Wasm
	argv := r.Argv[:0]
	for msg != "" {
		end := fieldEnd(msg)
		if end == 0 {
			return errTruncated
		}
		tag, value := msg[0], msg[headerSize:end]
		msg = msg[end:]
		if tag == tagWord {
			if value == "" {
				return errWordWithoutKind
			}
			argv = append(argv, Word{Text: value[1:], Kind: min(WordKind(value[0]), Unresolved)})
		} else if tag <= lastTag {
			texts[tag] = value
		}
	}
	*r = Request{
		Action: Action(texts[tagAction]), Phase: Phase(texts[tagPhase]),
		Actor: texts[tagActor], Role: texts[tagRole], Team: texts[tagTeam], Box: texts[tagBox],
		Program: texts[tagProgram], Argv: argv, Cwd: texts[tagCwd], Parent: texts[tagParent],
	}
	return nil
}
