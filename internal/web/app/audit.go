package app

import (
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/boxgate/boxgate/internal/audit"
	"github.com/boxgate/boxgate/internal/problem"
)

const entriesPerPage = 50

// A choice is a filter with a few values. The first option picks all.
type choice struct {
	Name, Label string
	Options     []option
}

type option struct{ Value, Label string }

var choices = []choice{
	{"decision", "Decision", []option{{"", "Any"}, {"allow", "Allow"}, {"prompt", "Prompt"}, {"deny", "Deny"}}},
	{"action", "Action", []option{
		{"", "Any"}, {"processSpawn", "Commands"}, {"networkEgress", "Connections"}, {"portExpose", "Ports"},
		{"fileTransfer", "Files"}, {"httpRequest", "Requests"},
	}},
	{"within", "In the last", []option{{"", "Any"}, {"1h", "Hour"}, {"24h", "Day"}, {"168h", "Week"}}},
}

type auditPage struct {
	Entries []audit.Entry
	Choices []choice
	Query   url.Values
	Paging  paging
}

func (v *visit) showAudit() error {
	args := v.picked("box", "action", "decision", "actor", "policy", "text")
	args["limit"] = entriesPerPage
	if after := v.r.Form.Get("after"); after != "" {
		seq, err := strconv.ParseUint(after, 10, 64)
		if err != nil {
			return problem.Invalid.New("Start from the newest entries.", "after: it is not an entry's number")
		}
		args["after"] = seq
	}
	if within := v.r.Form.Get("within"); within != "" {
		span, err := time.ParseDuration(within)
		if err != nil {
			return problem.Invalid.New("Give one such as 24h.", "within: it is not a duration")
		}
		args["since"] = time.Now().Add(-span)
	}
	found, err := do[audit.Page](v, "readAudit", args)
	if err == nil {
		v.show(http.StatusOK, "audit.html", page{Title: "Audit log", Content: auditPage{found.Entries, choices, v.r.Form, v.paging(found.Next)}})
	}
	return err
}
