package api

import (
	"context"
	"net/http"
	"time"

	"github.com/boxgate/boxgate/internal/box"
)

type execInput struct {
	BoxRef
	Body box.Command
}

var execCommand = operation[execInput, box.Result]{
	name: "exec", summary: "Run a command, or open a terminal",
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

// An OutputLimit is part of a request that runs commands.
type OutputLimit struct {
	MaxOutput int64 `json:"maxOutput,omitempty" minimum:"0" maximum:"1048576" doc:"The most bytes of each command's output; of more, both ends are kept"`
}

// ProcessList is a box's commands and services, oldest first.
type ProcessList struct {
	Processes []box.Process `json:"processes"`
}

var listProcesses = operation[BoxRef, ProcessList]{
	name: "listExecs", summary: "List the commands that run, and the latest that have ended",
	method: http.MethodGet, path: "/v1/boxes/{id}/exec",
	roles: everyone,
	run: func(ctx context.Context, c call, _ *BoxRef) (ProcessList, error) {
		list, err := c.box.Processes(ctx)
		return ProcessList{list}, err
	},
}

// ExecRef names a command in a box.
type ExecRef struct {
	BoxRef
	ExecID string `path:"execId" maxLength:"64" doc:"The command's execId, or its pid"`
}

type resultInput struct {
	ExecRef
	WaitSec   int   `query:"waitSec" minimum:"0" maximum:"86400" doc:"How many seconds to wait at most"`
	MaxOutput int64 `query:"maxOutput" minimum:"0" maximum:"1048576" doc:"The most bytes of each output in the reply; of more, both ends are kept"`
}

var getResult = operation[resultInput, box.Result]{
	name: "getExec", summary: "Read the state and output of a command or service, or wait for its end",
	method: http.MethodGet, path: "/v1/boxes/{id}/exec/{execId}",
	roles: everyone,
	run: func(ctx context.Context, c call, in *resultInput) (box.Result, error) {
		return c.box.Result(ctx, in.ExecID, time.Duration(in.WaitSec)*time.Second, in.MaxOutput)
	},
}

// OutputRef names a place in one of a command's outputs.
type OutputRef struct {
	ExecRef
	Stream string `query:"stream" enum:"stdout,stderr" default:"stdout"`
}

type logInput struct {
	OutputRef
	Offset int64 `query:"offset" doc:"The byte to start at: the last reply's next, or a negative number for that many before the end"`
	Limit  int64 `query:"limit" minimum:"4" maximum:"1048576" default:"65536" doc:"The most bytes to return"`
}

var readLog = operation[logInput, box.Piece]{
	name: "readLog", summary: "Read a page of a command's output",
	method: http.MethodGet, path: "/v1/boxes/{id}/exec/{execId}/log",
	roles: everyone,
	run: func(ctx context.Context, c call, in *logInput) (box.Piece, error) {
		return c.box.Log(ctx, in.ExecID, in.Stream == "stderr", in.Offset, in.Limit)
	},
}

type outputInput struct {
	OutputRef
	Offset int64 `query:"offset" minimum:"0"`
}

var downloadOutput = operation[outputInput, *box.Download]{
	name: "downloadOutput", summary: "Read the exact bytes of a command's output",
	method: http.MethodGet, path: "/v1/boxes/{id}/exec/{execId}/output",
	roles: everyone,
	run: func(ctx context.Context, c call, in *outputInput) (*box.Download, error) {
		return c.box.Output(ctx, in.ExecID, in.Stream == "stderr", in.Offset)
	},
}

type followInput struct {
	ExecRef
	Stdout int64 `query:"stdout" doc:"The offset to start at; a negative one counts back from the end"`
	Stderr int64 `query:"stderr" doc:"Likewise"`
}

var followOutput = operation[followInput, *box.Feed[box.Piece]]{
	name: "followExec", summary: "Stream a command's output until it ends",
	method: http.MethodGet, path: "/v1/boxes/{id}/exec/{execId}/stream",
	roles: everyone,
	run: func(ctx context.Context, c call, in *followInput) (*box.Feed[box.Piece], error) {
		return c.box.Follow(ctx, in.ExecID, in.Stdout, in.Stderr)
	},
}

// Input is for a command to read.
type Input struct {
	box.Bytes
	End bool `json:"end,omitempty" doc:"Close its input afterwards; on a terminal, type Ctrl-D"`
}

type feedInput struct {
	ExecRef
	Body Input
}

var feedProcess = operation[feedInput, OK]{
	name: "sendInput", summary: "Write to a command's input, or type on its terminal",
	method: http.MethodPost, path: "/v1/boxes/{id}/exec/{execId}/input",
	roles: agents, changes: always[feedInput],
	run: func(ctx context.Context, c call, in *feedInput) (OK, error) {
		data, err := in.Body.Decode()
		if err != nil {
			return OK{}, err
		}
		return OK{true}, c.box.Feed(ctx, in.ExecID, data, in.Body.End)
	},
}

type resizeInput struct {
	ExecRef
	Body box.Size
}

var resizeTerminal = operation[resizeInput, OK]{
	name: "resizeTerminal", summary: "Change the size of a command's terminal",
	method: http.MethodPost, path: "/v1/boxes/{id}/exec/{execId}/resize",
	roles: agents, changes: always[resizeInput],
	run: func(ctx context.Context, c call, in *resizeInput) (OK, error) {
		return OK{true}, c.box.Resize(ctx, in.ExecID, in.Body)
	},
}

type signalInput struct {
	ExecRef
	Signal string `query:"signal" pattern:"^SIG[A-Z0-9]{2,8}$" patternDescription:"a name such as SIGINT" doc:"Send only this. Default: SIGTERM, and SIGKILL after 3 s"`
}

var stopProcess = operation[signalInput, box.Process]{
	name: "stopExec", summary: "End all that a command has started, or send it a signal",
	method: http.MethodDelete, path: "/v1/boxes/{id}/exec/{execId}",
	roles: agents, changes: always[signalInput],
	run: func(ctx context.Context, c call, in *signalInput) (box.Process, error) {
		return c.box.Signal(ctx, in.ExecID, in.Signal)
	},
}
