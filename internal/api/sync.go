package api

import (
	"bytes"
	"context"
	"net/http"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/dirsync"
	"github.com/boxgate/boxgate/policies/abi"
)

// This file is a box's directory as a [dirsync.Side].

// DirRef names a directory in a box.
type DirRef struct {
	BoxRef
	Dest string `query:"dest" doc:"The directory. A relative one is under /work"`
}

type syncInput[T any] struct {
	DirRef
	Body T
}

func syncStep[In, Out any](step, summary string, op wire.FileOp[In, Out]) operation[syncInput[In], Out] {
	return operation[syncInput[In], Out]{
		name: "sync." + step, summary: summary, method: http.MethodPost, path: "/v1/boxes/{id}/sync/" + step, roles: everyone,
		check: func(in *syncInput[In]) error { return box.CheckPath("dest", in.Dest) },
		run: func(ctx context.Context, c call, in *syncInput[In]) (Out, error) {
			return box.OnFiles(ctx, c.box, op, in.Dest, in.Body)
		},
	}
}

var (
	syncDigests = syncStep("digests", "Sum up each directory of a tree", wire.Digests)
	syncEntries = syncStep("entries", "List directories of a tree", wire.Entries)
	syncInspect = syncStep("inspect", "Hash files, and check paths against .gitignore", wire.Compare)
	syncAmend   = func() operation[syncInput[dirsync.AmendRequest], dirsync.AmendResult] {
		op := syncStep("amend", "Delete entries, and set modes and times", wire.Amend)
		op.roles, op.changes = agents, always[syncInput[dirsync.AmendRequest]]
		return op
	}()
)

var syncPack = operation[syncInput[dirsync.PackRequest], *box.Download]{
	name: "sync.pack", summary: "Read paths of a tree as one archive",
	method: http.MethodPost, path: "/v1/boxes/{id}/sync/pack",
	roles: everyone,
	check: func(in *syncInput[dirsync.PackRequest]) error { return box.CheckPath("dest", in.Dest) },
	judge: func(ctx context.Context, c call, in *syncInput[dirsync.PackRequest]) error {
		return c.docket().transferAll(ctx, abi.Download, in.Dest, in.Body.Paths)
	},
	run: func(ctx context.Context, c call, in *syncInput[dirsync.PackRequest]) (*box.Download, error) {
		archive, err := c.box.Pack(ctx, in.Dest, in.Body)
		return inMemory(archive, ""), err
	},
}

func inMemory(content []byte, name string) *box.Download {
	return &box.Download{Reader: bytes.NewReader(content), Size: int64(len(content)), Name: name, Close: func() {}}
}

type unpackInput struct {
	DirRef
	Content
	archive []byte
}

var syncUnpack = operation[unpackInput, dirsync.UnpackResult]{
	name: "sync", summary: "Merge the request's body, a tar with zstd or gzip, into a directory",
	method: http.MethodPost, path: "/v1/boxes/{id}/sync",
	roles: agents, changes: always[unpackInput],
	check: func(in *unpackInput) error { return box.CheckPath("dest", in.Dest) },
	judge: func(ctx context.Context, c call, in *unpackInput) (err error) {
		// All of it first, so that one over the cap changes nothing.
		if in.archive, err = consume(c, &in.Content, c.box.ReadUpload); err != nil || !c.Guard.Watches(abi.FileTransfer) {
			return err
		}
		names, err := dirsync.Names(ctx, bytes.NewReader(in.archive), c.Fleet.Settings().TransferCap)
		if err != nil {
			return c.box.Explain(wire.FileError(err))
		}
		return c.docket().transferAll(ctx, abi.Upload, in.Dest, names)
	},
	run: func(ctx context.Context, c call, in *unpackInput) (dirsync.UnpackResult, error) {
		return c.box.Unpack(ctx, in.Dest, bytes.NewReader(in.archive))
	},
}
