package app

import (
	"cmp"
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/web"
	"github.com/boxgate/boxgate/policies/abi"
)

// words are the templates' ways to put things for people.
var words = template.FuncMap{
	"prologue": web.Prologue,
	"name":     nameOf,
	"relative": relative,
	"visible":  visible,
	"wish":     func(action abi.Action) string { return cmp.Or(wishes[action], string(action)) },
	"stamp":    func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	"size":     func(bytes int64) string { return humanize.Bytes(uint64(bytes)) },
	"clock":    func(seconds float64) string { return fmt.Sprintf("%d:%02d", int(seconds)/60, int(seconds)%60) },
	"tail":     tailOf,
	"took":     took,
	"links":    linksOf,
	"kind":     func(mediaType string) string { kind, _, _ := strings.Cut(mediaType, "/"); return kind },
}

var wishes = map[abi.Action]string{
	abi.ProcessSpawn:  "Run this command?",
	abi.NetworkEgress: "Connect to this host?",
	abi.PortExpose:    "Give this port a URL?",
	abi.FileTransfer:  "Transfer this file?",
	abi.HTTPRequest:   "Let this request in?",
}

func nameOf(b api.Box) string { return cmp.Or(b.Name, b.ID) }

// relative leaves out seconds, so that a page does not change with each.
func relative(t time.Time) string {
	switch left := time.Until(t); {
	case left <= -time.Minute:
		return humanize.Time(t)
	case left >= time.Minute:
		return "in " + strings.TrimSuffix(humanize.Time(t), " from now")
	case left > 0:
		return "in under a minute"
	default:
		return "just now"
	}
}

// visible spells out the characters that would hide or reorder a part of what a person judges.
func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}
