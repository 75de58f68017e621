package abi

import "errors"

// A Decision is a policy's answer. A greater one is stricter, and zero is none.
type Decision byte

// The decisions.
const (
	Allow Decision = 1 + iota
	Prompt
	Deny
)

// A Verdict is the reply to a [Request].
type Verdict struct {
	Decision Decision
	Reason   string // shown to the caller, so it should say what to do instead
}

const (
	tagDecision = 1
	tagReason   = 2
)

var errDecision = errors.New("a verdict needs exactly one decision: allow, prompt or deny")

// Append adds the verdict's encoding to msg.
func (v Verdict) Append(msg []byte) []byte {
	msg = append(appendHeader(msg, tagDecision, 1), byte(v.Decision))
	return appendText(msg, tagReason, v.Reason)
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
		}
	}
	if v.Decision == 0 {
		return Verdict{}, errDecision
	}
	return v, nil
}
