package e2b

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/problem"
)

const maxPage = 100

// A search is what Sandbox.list asks for.
type search struct {
	metadata     map[string]string
	states       []string
	template     string
	startedAfter time.Time
	newestFirst  bool
	after        string // the cursor of the last on the page before
	limit        int
}

func parseSearch(query url.Values) (s search, err error) {
	invalid := func(name, hint string) (search, error) {
		return s, problem.Invalid.New(hint, "%s: %.100q cannot be used", name, query.Get(name))
	}
	s.template, s.after = cmp.Or(query.Get("template"), template), query.Get("nextToken")
	if s.metadata, err = parseMetadata(query.Get("metadata")); err != nil {
		return invalid("metadata", "Escape its names and values.")
	}
	s.states = strings.Split(cmp.Or(strings.Join(query["state"], ","), running+","+paused), ",")
	if slices.ContainsFunc(s.states, func(state string) bool { return state != running && state != paused }) {
		return invalid("state", "Use running or paused.")
	}
	if query.Has("startedAfter") && s.startedAfter.UnmarshalText([]byte(query.Get("startedAfter"))) != nil {
		return invalid("startedAfter", "Give a date and a time, as in RFC 3339.")
	}
	order := cmp.Or(query.Get("order"), "desc")
	if s.newestFirst = order == "desc"; !s.newestFirst && order != "asc" {
		return invalid("order", "Use asc or desc.")
	}
	if s.limit, err = strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(maxPage))); err != nil || s.limit < 1 || s.limit > maxPage {
		return invalid("limit", fmt.Sprintf("Use a number from 1 to %d.", maxPage))
	}
	return s, nil
}

// parseMetadata reads a query whose names and values the SDK has escaped once more.
func parseMetadata(query string) (map[string]string, error) {
	pairs, err := url.ParseQuery(query)
	metadata := map[string]string{}
	for escaped := range pairs {
		name, nameErr := url.PathUnescape(escaped)
		value, valueErr := url.PathUnescape(pairs.Get(escaped))
		metadata[name], err = value, cmp.Or(err, nameErr, valueErr)
	}
	return metadata, err
}

func cursor(b api.Box) string { return fmt.Sprintf("%016x%s", b.CreatedAt.UnixNano(), b.ID) }

func (s search) finds(b api.Box) bool {
	for name, want := range s.metadata {
		if value, ok := b.Labels[name]; !ok || value != want {
			return false
		}
	}
	onEarlierPage := s.after != "" && (s.newestFirst && cursor(b) >= s.after || !s.newestFirst && cursor(b) <= s.after)
	return b.E2BID != "" && !onEarlierPage && s.template == template && slices.Contains(s.states, stateOf(b)) && !b.CreatedAt.Before(s.startedAfter)
}

func list(c *call) error {
	query, err := c.query("metadata", "state", "template", "startedAfter", "order", "limit", "nextToken")
	if err != nil {
		return err
	}
	s, err := parseSearch(query)
	if err != nil {
		return err
	}
	var found []api.Box
	for after, more := "", true; more; more = after != "" {
		page, err := do[api.BoxPage](c, "listBoxes", api.Args{"after": after, "limit": 1000})
		if err != nil {
			return err
		}
		found, after = append(found, slices.DeleteFunc(page.Boxes, func(b api.Box) bool { return !s.finds(b) })...), page.Next
	}
	if s.newestFirst {
		slices.Reverse(found)
	}
	if len(found) > s.limit {
		found = found[:s.limit]
		c.w.Header().Set("X-Next-Token", cursor(found[s.limit-1]))
	}
	sandboxes := []sandbox{}
	for _, b := range found {
		sandboxes = append(sandboxes, describe(b))
	}
	return c.reply(http.StatusOK, sandboxes)
}
