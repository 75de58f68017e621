package audit

import (
	"strings"
	"time"
)

// maxText is how many bytes an entry keeps of each text.
const maxText = 1000

// An Entry is one verdict, or several alike.
type Entry struct {
	Seq   uint64    `json:"seq"`
	Time  time.Time `json:"time" doc:"Of the first verdict that it stands for"`
	Count int       `json:"count" doc:"How many verdicts it stands for"`
	Verdict
}

// A Verdict is what was decided, about what, and by whom.
type Verdict struct {
	Team     string `json:"team"`
	Box      string `json:"box"`
	Actor    string `json:"actor,omitempty" doc:"The name of the token behind the action, where one is known"`
	Role     string `json:"role,omitempty"`
	Action   string `json:"action"`
	Phase    string `json:"phase,omitempty" doc:"Of a spawn: command, from the text, or exec, at the system call"`
	Input    string `json:"input" doc:"Ends in … where it was cut, or stands for several inputs"`
	Command  string `json:"command,omitempty" doc:"The whole text, if input is a part of it"`
	Decision string `json:"decision" enum:"allow,prompt,deny"`
	Mode     string `json:"mode,omitempty" enum:"audit" doc:"With audit, the decision was not enforced"`
	Policy   string `json:"policy" doc:"The one that decided; for a plain allow, all that were asked"`
	Reason   string `json:"reason,omitempty"`
	Approver string `json:"approver,omitempty" doc:"Who answered the prompt"`
}

// Clip returns valid text of about size bytes at most, with a mark if it is cut.
func Clip(text string, size int) string {
	if len(text) > size {
		text = strings.ToValidUTF8(text[:size], "") + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// routine reports whether the verdict stopped nothing, and so may reach the disk late.
func (v *Verdict) routine() bool { return v.Mode != "" || v.Decision == "allow" && v.Approver == "" }

// summary returns the verdict with only the first word of its input, or with none.
func (v Verdict) summary(withFirstWord bool) Verdict {
	first, _, _ := strings.Cut(v.Input, " ")
	if v.Input, v.Command, v.Reason = "…", "", ""; withFirstWord {
		v.Input = first + " …"
	}
	return v
}
