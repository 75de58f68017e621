package abi

import (
	"bytes"
	"errors"
	"slices"
)

// A Decision is a policy's answer. A greater one is stricter, and zero is none.
type Decision byte

// The decisions.
const (
	Allow Decision = 1 + iota
	Prompt
	Deny
)

func (d Decision) String() string {
	if d > Deny {
		d = 0
	}
	return [...]string{"none", Allow: "allow", Prompt: "prompt", Deny: "deny"}[d]
}

// ParseDecision is the reverse of [Decision.String].
func ParseDecision(word string) (Decision, error) {
	for d := Allow; d <= Deny; d++ {
		if word == d.String() {
			return d, nil
		}
	}
	return 0, errors.New(`"` + word + `" is not allow, prompt or deny`)
}

// A Verdict is the reply to a [Request].
type Verdict struct {
	Decision Decision
	Reason   string // shown to the caller, so it should say what to do instead

	// Descendants has all that a spawn goes on to start marked as [Inherited] for
	// this policy. It holds for a spawn that is allowed, or approved.
	Descendants bool

	// Of HTTPRequest.
	Status  int // of a refusal, from 300 to 599; zero is 403
	Headers []Header
}

// A Header is set on an HTTP request or its response. An empty value removes it.
type Header struct {
	Name, Value string
	Response    bool // it is for the visitor, and not for the app
}

const (
	tagDecision = 1 + iota
	tagReason
	tagDescendants    // a number
	tagStatus         // a number
	tagRequestHeader  // a name, a colon and a value
	tagResponseHeader // likewise
)

var (
	errDecision = errors.New("a verdict needs exactly one decision: allow, prompt or deny")
	errHeader   = errors.New("a header has no colon after its name")
)

// WithDescendants returns the verdict with [Verdict.Descendants] set.
func (v Verdict) WithDescendants() Verdict {
	v.Descendants = true
	return v
}

// WithStatus returns the verdict with the status that a refused HTTP request gets.
func (v Verdict) WithStatus(status int) Verdict {
	v.Status = status
	return v
}

// WithRequestHeader returns the verdict with a header for the app.
func (v Verdict) WithRequestHeader(name, value string) Verdict {
	return v.with(Header{Name: name, Value: value})
}

// WithResponseHeader returns the verdict with a header for the visitor.
func (v Verdict) WithResponseHeader(name, value string) Verdict {
	return v.with(Header{Name: name, Value: value, Response: true})
}

func (v Verdict) with(header Header) Verdict {
	v.Headers = append(slices.Clip(v.Headers), header)
	return v
}

// Append adds the verdict's encoding to msg.
func (v Verdict) Append(msg []byte) []byte {
	msg = append(appendHeader(msg, tagDecision, 1), byte(v.Decision))
	msg = appendNumber(appendText(msg, tagReason, v.Reason), tagStatus, v.Status)
	if v.Descendants {
		msg = appendNumber(msg, tagDescendants, 1)
	}
	for _, header := range v.Headers {
		tag := byte(tagRequestHeader)
		if header.Response {
			tag = tagResponseHeader
		}
		msg = append(appendHeader(msg, tag, len(header.Name)+1+len(header.Value)), header.Name...)
		msg = append(append(msg, ':'), header.Value...)
	}
	return msg
}

// DecodeVerdict reads a verdict. It keeps no reference to msg.
func DecodeVerdict(msg []byte) (Verdict, error) {
	var v Verdict
	for len(msg) > 0 {
		end := fieldEnd(msg)
		if end == 0 {
			return Verdict{}, errTruncated
		}
		tag, value := msg[0], msg[headerSize:end]
		msg = msg[end:]
		switch tag {
		case tagDecision:
			if v.Decision != 0 || len(value) != 1 || Decision(value[0]) < Allow || Decision(value[0]) > Deny {
				return Verdict{}, errDecision
			}
			v.Decision = Decision(value[0])
		case tagReason:
			v.Reason = string(value)
		case tagDescendants:
			v.Descendants = number(value) != 0
		case tagStatus:
			v.Status = number(value)
		case tagRequestHeader, tagResponseHeader:
			name, text, ok := bytes.Cut(value, []byte{':'})
			if !ok {
				return Verdict{}, errHeader
			}
			v.Headers = append(v.Headers, Header{Name: string(name), Value: string(text), Response: tag == tagResponseHeader})
		}
	}
	if v.Decision == 0 {
		return Verdict{}, errDecision
	}
	return v, nil
}
