package conversation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/client"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	maxTries   = 3
	retryPause = time.Second
	// longPoll is under a minute, which proxies allow a silent request.
	longPoll = 50 * time.Second
	// replyGrace bounds a request on a connection that has died unnoticed.
	replyGrace = 15 * time.Second
)

// A report is an entry of the conversation's inbox, where it stays until it is marked read.
type report struct{ ReportID, ReviewID, Box, State string }

func (r *runner) inbox(ctx context.Context, wait time.Duration, except []string) ([]report, error) {
	query := url.Values{"conversation": {r.state.ID}, "waitSec": {fmt.Sprint(wait.Seconds())}}
	if len(except) > 0 {
		query.Set("except", strings.Join(except, ","))
	}
	inbox, err := ask[struct{ Reports []report }](ctx, r.Gateway, wait, client.Request{Method: http.MethodGet, Path: "/v1/inbox", Query: query})
	return inbox.Reports, err
}

func ask[Out any](ctx context.Context, gateway client.Client, wait time.Duration, req client.Request) (Out, error) {
	ctx, cancel := context.WithTimeout(ctx, wait+replyGrace)
	defer cancel()
	return client.Call[Out](ctx, gateway, req)
}

// dueReports marks as read what has been handled, and returns what needs a turn, oldest first.
func (r *runner) dueReports(ctx context.Context) (due []report, _ error) {
	s := r.state
	unread, err := r.inbox(ctx, 0, nil)
	if err != nil {
		return nil, err
	}
	tries := map[string]int{}
	for _, report := range unread {
		id := report.ReportID
		if slices.Contains(s.Handled, id) {
			if err := r.markRead(ctx, report); err != nil {
				return nil, err
			}
			r.Note("report %s is marked read", id)
			continue
		}
		if count, tried := s.Tries[id]; tried {
			tries[id] = count
		}
		if tries[id] < maxTries {
			due = append(due, report)
		}
	}
	s.Handled, s.Tries = nil, tries // the next save will do: the gateway has the rest
	return due, nil
}

func (r *runner) markRead(ctx context.Context, report report) (err error) {
	path := "/v1/reports/" + url.PathEscape(report.ReportID)
	if report.State == "new" { // a gateway that crashes can forget a fetch
		_, err = ask[struct{}](ctx, r.Gateway, 0, client.Request{Method: http.MethodGet, Path: path})
	}
	if err == nil {
		_, err = ask[struct{}](ctx, r.Gateway, 0, client.Request{Method: http.MethodPost, Path: path + "/read"})
	}
	return err
}

// bearOutage passes on only the errors that waiting does not mend.
func (r *runner) bearOutage(err error) error {
	switch {
	case problem.Is(err, problem.Unauthenticated), problem.Is(err, problem.Forbidden), errors.Is(err, context.Canceled):
		return err
	case err != nil && !r.away:
		r.Note("%v; trying until it answers", err)
	case err == nil && r.away:
		r.Note("the gateway answers again")
	}
	r.away = err != nil
	return nil
}

// news returns a channel that is closed when the inbox is worth another look.
func (r *runner) news(ctx context.Context) <-chan struct{} {
	done, away, setAside := make(chan struct{}), r.away, slices.Collect(maps.Keys(r.state.Tries))
	go func() {
		defer close(done)
		if !away {
			if arrived, _ := r.inbox(ctx, longPoll, setAside); len(arrived) > 0 { // the next look reports an error
				return
			}
		}
		pause(ctx, retryPause)
	}()
	return done
}

// deliver gives a report a turn. The try is counted first, so that a crash counts too.
func (r *runner) deliver(ctx context.Context, report report) error {
	s, id := r.state, report.ReportID
	earlier, tried := s.Tries[id]
	if pause(ctx, time.Duration(earlier*earlier)*retryPause); ctx.Err() != nil {
		return nil
	}
	s.Tries[id]++
	prompt := fmt.Sprintf("[boxgate] A person has answered your card %s, of box %s. Call sandbox_report with reportId %s, read all of it, and go on from there. "+
		"If it has several messages, the last is the one that this is about.", report.ReviewID, report.Box, id)
	if tried || report.State != "new" {
		r.Note("repeating report %s, which the agent may have seen (try %d of %d)", id, earlier+1, maxTries)
		prompt += " This is a repeat: you may have seen this report, and acted on it. Fetch it all the same, and check what is done already before you do it again."
	} else {
		r.Note("report %s has arrived", id)
	}
	if err := r.takeTurn(ctx, prompt, func() {}); err != nil || ctx.Err() != nil || slices.Contains(s.Handled, id) {
		return err
	}
	r.Note("report %s stays unread: no turn has both fetched it and ended well", id)
	if s.Tries[id] == maxTries {
		r.noteSetAside(id)
	}
	return nil
}

func (r *runner) noteSetAside(id string) {
	r.Note("report %s is set aside after %d tries; ask the agent to read it, or run this command again with --retry", id, maxTries)
}
