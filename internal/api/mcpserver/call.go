package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	progressEvery = 15 * time.Second
	// replyGrace lets an operation that waits by itself give its own answer.
	replyGrace = 2 * time.Second
)

// A job is an operation in progress, which may outlast the call that began it.
type job struct {
	owner  string // a token's id
	id     string // once it has outlasted a call
	cancel context.CancelFunc
	// news is for the first progress of a wait for a person. Such a job has its own answer to being cancelled.
	news   chan any
	done   chan struct{}
	result any   // set before done is closed
	err    error // likewise
}

func (s *Server) begin(t tool, r *request, args api.Args) (*job, error) {
	op, err := t.choose(args)
	if err != nil {
		return nil, err
	}
	r.complete(args, op)
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.life))
	j := &job{owner: r.who.ID, cancel: cancel, done: make(chan struct{})}
	if waiter := api.WaiterIn(ctx); t.awaitsPerson {
		j.news = make(chan any, 1)
		waiter.Tell = func(news any) { j.news <- news }
		ctx = waiter.Into(ctx)
	}
	go func() {
		defer close(j.done)
		defer cancel()
		defer func() { // no server is above this goroutine to do it
			if cause := recover(); cause != nil {
				j.err = fmt.Errorf("panic serving %s: %v\n%s", t.name, cause, debug.Stack())
			}
		}()
		j.result, j.err = op.Call(ctx, s.Gateway, r.who, args, nil)
	}()
	return j, nil
}

// complete adds what the request implies to an operation's arguments.
func (r *request) complete(args api.Args, op api.Operation) {
	takes := op.Schema().Properties
	if takes["id"] == nil {
		delete(args, "id") // models give it to every tool
	} else if r.box != "" {
		args["id"] = r.box
	}
	if pid, isNumber := args["execId"].(float64); isNumber {
		args["execId"] = strconv.Itoa(int(pid))
	}
	for name, value := range modelDefaults {
		if takes[name] != nil && args[name] == nil {
			args[name] = value
		}
	}
	if asked, isNumber := args["waitSec"].(float64); takes["waitSec"] != nil && (args["waitSec"] == nil || isNumber && asked > r.patience.Seconds()) {
		args["waitSec"] = r.patience.Seconds()
	}
}

// A finder gives the job of a call: a new one, or one that is pending.
type finder func(*request, api.Args) (*job, error)

// handler is a tool as the SDK calls it.
func (s *Server) handler(find finder) mcp.ToolHandler {
	return func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return s.await(ctx.Value(requestKey{}).(*request), find, call.Params.Arguments, call.Params.GetProgressToken(), func(progress *mcp.ProgressNotificationParams) {
			_ = call.Session.NotifyProgress(ctx, progress) // a client that has left cancels the call
		})
	}
}

// await waits for the job that find gives, as long as the client can bear. It fails only if the call is cancelled.
func (s *Server) await(r *request, find finder, given json.RawMessage, progressToken any, notify func(*mcp.ProgressNotificationParams)) (*mcp.CallToolResult, error) {
	args := api.Args{}
	if len(given) > 0 && string(given) != "null" && json.Unmarshal(given, &args) != nil {
		return s.reply(nil, problem.Invalid.New("Send an object.", "the arguments are not an object")), nil
	}
	j, err := find(r, args)
	if err != nil {
		return s.reply(nil, err), nil
	}
	began, late, ticks := time.Now(), time.After(r.patience+replyGrace), time.Tick(progressEvery)
	var news string
	report := func(message string) {
		if progressToken != nil {
			notify(&mcp.ProgressNotificationParams{ProgressToken: progressToken, Progress: time.Since(began).Seconds(), Message: message})
		}
	}
	for {
		select {
		case <-j.done:
			s.detached.forget(j)
			return s.reply(j.result, j.err), nil
		case <-late:
			return s.reply(s.detached.keep(j)), nil
		case <-r.life.Done():
			j.cancel()
			if s.detached.forget(j); j.news == nil {
				return nil, r.life.Err()
			}
			<-j.done
			return s.reply(j.result, j.err), nil
		case told := <-j.news:
			news = encode(told)
			report(news)
		case <-ticks:
			report(cmp.Or(news, fmt.Sprintf("still going after %.0f s", time.Since(began).Seconds())))
		}
	}
}
