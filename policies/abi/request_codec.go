package abi

import "errors"

const (
	tagAction = 1 + iota
	tagPhase
	tagActor
	tagRole
	tagTeam
	tagBox
	tagHost
	tagPort // a number
	tagService
	tagAccess
	tagDirection
	tagPath
	tagMethod
	tagQuery
	tagHeaders
	tagProgram
	tagWord // a WordKind, then the text
	tagCwd
	tagParent
	tagExecutable
	tagFlags // a number
	tagClient
	lastTag = tagClient
)

var errWordWithoutKind = errors.New("a word has no kind")

// Append adds the request's encoding to msg.
func (r *Request) Append(msg []byte) []byte {
	for tag, text := range &[...]string{
		tagAction: string(r.Action), tagPhase: string(r.Phase), tagActor: r.Actor, tagRole: r.Role, tagTeam: r.Team, tagBox: r.Box,
		tagHost: r.Host, tagService: r.Service, tagAccess: r.Access, tagDirection: r.Direction, tagPath: r.Path,
		tagMethod: r.Method, tagQuery: r.Query, tagHeaders: r.Headers, tagClient: r.Client,
		tagProgram: r.Program, tagCwd: r.Cwd, tagParent: r.Parent, tagExecutable: r.Executable,
	} {
		msg = appendText(msg, byte(tag), text)
	}
	for _, word := range r.Argv {
		msg = append(appendHeader(msg, tagWord, 1+len(word.Text)), byte(word.Kind))
		msg = append(msg, word.Text...)
	}
	return appendNumber(appendNumber(msg, tagPort, r.Port), tagFlags, int(r.Flags))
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
		Program: texts[tagProgram], Executable: texts[tagExecutable], Argv: argv, Cwd: texts[tagCwd], Parent: texts[tagParent],
		Flags: Flags(number(texts[tagFlags])),
		Host:  texts[tagHost], Port: number(texts[tagPort]), Service: texts[tagService], Access: texts[tagAccess],
		Direction: texts[tagDirection], Path: texts[tagPath],
		Method: texts[tagMethod], Query: texts[tagQuery], Headers: texts[tagHeaders], Client: texts[tagClient],
	}
	return nil
}
