package guard

import (
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/policies/abi"
	"github.com/boxgate/boxgate/policies/rule"
)

// A clearance is what the first check of a command tells the second. The box
// keeps it and sends it with each spawn, so it outlives the gateway's process.
type clearance struct {
	Actor      string  `json:"actor,omitempty"`
	Role       string  `json:"role,omitempty"`
	Unattended bool    `json:"unattended,omitempty"`
	Own        bool    `json:"own,omitempty"`
	Approver   string  `json:"approver,omitempty"`
	Grants     []grant `json:"grants,omitempty"`
}

// The clearances of commands whose text is the gateway's own.
var (
	// OwnWork is for one that can start nothing of anyone else's. No policy is asked about it.
	OwnWork = clearance{Own: true}.String()
	// Unattended is for one that can. It is judged as an agent's, with nobody to answer a prompt.
	Unattended = clearance{Actor: "boxgate", Role: string(auth.Agent), Unattended: true}.String()
)

// A grant is a prompt that was approved from a command's text.
type grant struct {
	Policy  string `json:"policy"`
	Pattern string `json:"pattern"`
	Cwd     string `json:"cwd,omitempty"`    // if the text told
	Reason  string `json:"reason,omitempty"` // set if the pattern has unknown words, to narrow it
}

// beyondText marks the descendants of a program whose doings the command's text does not show.
const beyondText = "\x01"

func (c clearance) String() string {
	text, _ := json.Marshal(c) // strings always encode
	return string(text)
}

// parseClearance takes a process that has lost its clearance for an agent's.
func parseClearance(text string) clearance {
	if last := lastParsed.Load(); last != nil && last.text == text {
		return last.clearance
	}
	c := clearance{Role: string(auth.Agent)}
	_ = json.Unmarshal([]byte(text), &c)
	lastParsed.Store(&parsedClearance{text, c})
	return c
}

// lastParsed serves a burst of spawns, which share their clearance.
var lastParsed atomic.Pointer[parsedClearance]

type parsedClearance struct {
	text string
	clearance
}

func (c *clearance) grant(approved Ruling) {
	g := grant{Policy: approved.Policy, Pattern: wordPattern(approved.request), Cwd: approved.request.Cwd}
	if !approved.exact() {
		g.Reason = approved.reason()
	}
	if !slices.Contains(c.Grants, g) {
		c.Grants = append(c.Grants, g)
	}
}

// covers reports whether a prompt was answered with the text, or for an ancestor with the same words.
func (c *clearance) covers(r Ruling, marks []string) bool {
	words := wordPattern(r.request)
	return slices.Contains(marks, r.key()) || slices.ContainsFunc(c.Grants, func(g grant) bool {
		return g.Policy == r.Policy && (g.Cwd == "" || g.Cwd == r.request.Cwd) && rule.Glob(g.Pattern, words) &&
			(g.Reason == "" || g.Reason == r.reason() && !slices.Contains(marks, beyondText))
	})
}

// exact reports whether the ruling's request leaves nothing to be told by running it.
func (r Ruling) exact() bool {
	return r.request.Action != abi.ProcessSpawn || !strings.Contains(wordPattern(r.request), "*")
}

// wordPattern spells a spawn for [rule.Glob]: each word as its hash, and * for one that is not known.
func wordPattern(req *abi.Request) string {
	name := abi.Word{Text: req.Name()}
	if req.Program == "" {
		name.Kind = abi.Unresolved
	}
	var pattern strings.Builder
	for _, word := range slices.Concat([]abi.Word{name}, req.Args()) {
		if word.Kind == abi.Literal {
			pattern.WriteString("<" + ident.Derive(word.Text)[:ident.Length] + ">")
		} else {
			pattern.WriteByte('*')
		}
	}
	return pattern.String()
}
