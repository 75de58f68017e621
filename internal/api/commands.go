package api

import (
	"context"
	"net/http"

	"github.com/boxgate/boxgate/internal/box"
)

type execInput struct {
	BoxRef
	Body box.Command
}

var execCommand = operation[execInput, box.Result]{
	name: "exec", summary: "Run a command",
	method: http.MethodPost, path: "/v1/boxes/{id}/exec",
	roles: agents, changes: always[execInput],
	check: func(in *execInput) error { return in.Body.Check() },
	judge: func(ctx context.Context, c call, in *execInput) (err error) {
		in.Body.Clearance, err = c.docket().command(ctx, in.Body.Cmd, in.Body.Cwd)
		return err
	},
	run: func(ctx context.Context, c call, in *execInput) (box.Result, error) {
		return c.box.Exec(ctx, in.Body)
	},
}

type resultInput struct {
	BoxRef
	ExecID string `path:"execId" maxLength:"64"`
}

var getResult = operation[resultInput, box.Result]{
	name: "getExec", summary: "Read the state and output of a command or service",
	method: http.MethodGet, path: "/v1/boxes/{id}/exec/{execId}",
	roles: everyone,
	run: func(ctx context.Context, c call, in *resultInput) (box.Result, error) {
		return c.box.Result(ctx, in.ExecID)
	},
}
