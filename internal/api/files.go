package api

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/files"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/policies/abi"
)

// withBody is the input of an operation on a box that has all else in its body.
type withBody[T any] struct {
	BoxRef
	Body T
}

// A fileOperation is one that boxd carries out as it is asked.
type fileOperation[In, Out any] struct {
	name, summary string
	op            wire.FileOp[In, Out]
	paths         func(*In) []*string
	changes       bool
	transfers     string // the direction in which the first path's content goes, if any
}

func (f fileOperation[In, Out]) operation() operation[withBody[In], Out] {
	op := operation[withBody[In], Out]{
		name: f.name, summary: f.summary, method: http.MethodPost, path: "/v1/boxes/{id}/fs/" + f.name, roles: everyone,
		check: func(in *withBody[In]) (err error) {
			for _, path := range f.paths(&in.Body) {
				err = errors.Join(err, box.CheckPath("path", *path))
			}
			return err
		},
		run: func(ctx context.Context, c call, in *withBody[In]) (Out, error) {
			req := in.Body
			for _, path := range f.paths(&req) {
				*path = c.box.Root().Real(*path)
			}
			return box.OnFiles(ctx, c.box, f.op, "", req)
		},
	}
	if f.changes {
		op.roles, op.changes = agents, always[withBody[In]]
	}
	if f.transfers != "" {
		op.judge = func(ctx context.Context, c call, in *withBody[In]) error {
			return c.docket().transfer(ctx, f.transfers, *f.paths(&in.Body)[0])
		}
	}
	return op
}

// with returns the operation with another function, which may call the one that it had.
func (op operation[In, Out]) with(run func(ctx context.Context, c call, in *In, inner func() (Out, error)) (Out, error)) operation[In, Out] {
	inner := op.run
	op.run = func(ctx context.Context, c call, in *In) (Out, error) {
		return run(ctx, c, in, func() (Out, error) { return inner(ctx, c, in) })
	}
	return op
}

var readFile = fileOperation[files.ReadRequest, files.ReadResult]{
	name: "read", summary: "Read lines of a text file, a directory or an image", op: wire.Read, transfers: abi.Download,
	paths: func(r *files.ReadRequest) []*string { return []*string{&r.Path} },
}.operation()

var writeFile = fileOperation[files.WriteRequest, files.WriteResult]{
	name: "write", summary: "Create or overwrite a text file", changes: true, transfers: abi.Upload,
	paths: func(r *files.WriteRequest) []*string { return []*string{&r.Path} },
}.operation().with(func(ctx context.Context, c call, in *withBody[files.WriteRequest], _ func() (files.WriteResult, error)) (files.WriteResult, error) {
	result, err := c.box.Write(ctx, in.Body)
	result.Diff = c.docket().diff(ctx, in.Body.Path, result.Diff)
	return result, err
}).asBulky()

var editFile = fileOperation[files.EditRequest, files.EditResult]{
	name: "edit", summary: "Replace exact text in a file", op: wire.Edit, changes: true, transfers: abi.Upload,
	paths: func(r *files.EditRequest) []*string { return []*string{&r.Path} },
}.operation().with(func(ctx context.Context, c call, in *withBody[files.EditRequest], edit func() (files.EditResult, error)) (files.EditResult, error) {
	result, err := edit()
	result.Diff = c.docket().diff(ctx, in.Body.Path, result.Diff)
	return result, err
})

// grepFiles searches again without the files that the policies would not let out.
var grepFiles = fileOperation[files.GrepRequest, files.GrepResult]{
	name: "grep", summary: "Search the text of files", op: wire.Grep,
	paths: func(r *files.GrepRequest) []*string { return []*string{&r.Path} },
}.operation().with(func(ctx context.Context, c call, in *withBody[files.GrepRequest], grep func() (files.GrepResult, error)) (files.GrepResult, error) {
	const maxSearches = 8
	for range maxSearches {
		result, err := grep()
		withheld := slices.DeleteFunc(slices.Clone(result.Files), func(path string) bool { return c.docket().mayShow(ctx, path) })
		if len(withheld) == 0 {
			return result, err
		}
		in.Body.Exclude = append(in.Body.Exclude, withheld...)
	}
	return files.GrepResult{}, problem.PolicyDenied.New("Narrow the search.", "the matches are in files that a policy does not let out")
})

var (
	globFiles = fileOperation[files.GlobRequest, files.GlobResult]{
		name: "glob", summary: "Find files by name", op: wire.Glob,
		paths: func(r *files.GlobRequest) []*string { return []*string{&r.Path} },
	}.operation()
	listFiles = fileOperation[files.ListRequest, files.ListResult]{
		name: "ls", summary: "List a directory", op: wire.List,
		paths: func(r *files.ListRequest) []*string { return []*string{&r.Path} },
	}.operation()
	statFile = fileOperation[files.StatRequest, files.Info]{
		name: "stat", summary: "Describe a file, a directory or a link", op: wire.Stat,
		paths: func(r *files.StatRequest) []*string { return []*string{&r.Path} },
	}.operation()
	makeDir = fileOperation[files.MakeDirRequest, files.MakeDirResult]{
		name: "mkdir", summary: "Make a directory", op: wire.MakeDir, changes: true,
		paths: func(r *files.MakeDirRequest) []*string { return []*string{&r.Path} },
	}.operation()
	moveFile = fileOperation[files.MoveRequest, files.Info]{
		name: "move", summary: "Move or rename a file or a directory", op: wire.Move, changes: true,
		paths: func(r *files.MoveRequest) []*string { return []*string{&r.From, &r.To} },
	}.operation()
	removeFile = fileOperation[files.RemoveRequest, files.RemoveResult]{
		name: "remove", summary: "Delete a file or a directory", op: wire.Remove, changes: true,
		paths: func(r *files.RemoveRequest) []*string { return []*string{&r.Path} },
	}.operation()
)

type watchInput struct {
	BoxRef
	Path      string `query:"path" doc:"The directory to watch. Default: /work"`
	Recursive bool   `query:"recursive"`
}

var watchFiles = operation[watchInput, *box.Feed[files.Event]]{
	name: "watch", summary: "Stream the changes in a directory, from when the response begins",
	method: http.MethodGet, path: "/v1/boxes/{id}/fs/watch",
	roles: everyone,
	check: func(in *watchInput) error { return box.CheckPath("path", in.Path) },
	run: func(ctx context.Context, c call, in *watchInput) (*box.Feed[files.Event], error) {
		return c.box.Watch(ctx, files.WatchRequest{Path: c.box.Root().Abs(in.Path), Recursive: in.Recursive})
	},
}
